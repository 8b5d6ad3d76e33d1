package classify

// Marks returns the mark of every signature, so that none goes untested.
func Marks() []string {
	var marks []string
	for _, s := range signatures {
		marks = append(marks, s.mark)
	}
	return marks
}
