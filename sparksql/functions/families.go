package functions

// Families lists the table by family.
func Families() []Family {
	return []Family{}
}
