package phrase

import "strings"

// Nearest returns the choice that a misspelt word most likely means, or "".
func Nearest(misspelt string, choices []string) string {
	misspelt = strings.ToLower(misspelt)
	best, bestDistance := "", 4
	for _, choice := range choices {
		if len(misspelt) > len(choice)+bestDistance {
			continue
		}
		if distance := editDistance(misspelt, choice); distance < bestDistance {
			best, bestDistance = choice, distance
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
