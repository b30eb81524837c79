# Presents RUNNER_TOKEN once for each start of the container, and exits if it is refused.
trap exit TERM
echo "Registering"
if ! wget -q -O /dev/null --post-data '' --header "Authorization: RemoteAuth $RUNNER_TOKEN" "$REGISTRATION_URL"; then
  echo "Http response code: NotFound from 'POST $REGISTRATION_URL'"
  exit 1
fi
echo "Listening for Jobs"
sleep 86400 &
wait
