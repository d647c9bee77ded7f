package diag

import "strings"

// longestCompared bounds the quadratic cost of comparing two names.
const longestCompared = 256

// Nearest returns the candidate that name is most likely a misspelling of, ignoring case, or nothing.
func Nearest(name string, candidates []string) string {
	typed := []rune(strings.ToLower(name))
	if len(typed) > longestCompared {
		return ""
	}
	best, bestDistance := "", max(2, len(typed)/3)+1
	for _, candidate := range candidates {
		known := []rune(strings.ToLower(candidate))
		if len(known) > longestCompared {
			continue
		}
		distance := editDistance(typed, known)
		if distance >= max(len(typed), len(known)) {
			continue
		}
		if distance < bestDistance || distance == bestDistance && candidate < best {
			best, bestDistance = candidate, distance
		}
	}
	return best
}

// editDistance counts a swap of neighbours as one edit, since that is the commonest slip in typing.
func editDistance(a, b []rune) int {
	older, previous, current := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range previous {
		previous[j] = j
	}
	for i := range a {
		current[0] = i + 1
		for j := range b {
			cost := 1
			if a[i] == b[j] {
				cost = 0
			}
			current[j+1] = min(previous[j+1]+1, current[j]+1, previous[j]+cost)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				current[j+1] = min(current[j+1], older[j-1]+1)
			}
		}
		older, previous, current = previous, current, older
	}
	return previous[len(b)]
}
