package verdict

// TableRows gives the functions of each row of the table.
func TableRows() (rows [][]string) {
	for _, r := range table {
		rows = append(rows, r.functions)
	}
	return rows
}
