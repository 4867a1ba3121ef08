package summary

// numbering gives texts that are alike the same number. They are alike if they are exactly equal, as
// a list of all the cluster's members is, or equal in general, with each minion's own id taken out.
type numbering struct {
	hashes             [][2]uint64 // of the first text with each number
	byExact, byGeneral map[uint64]int
}

// of gives limit for a new text once that many numbers are in use.
func (n *numbering) of(exact, general uint64, limit int) int {
	// Once texts are alike in only one of the two ways, the other is closed: where every
	// minion's file names that minion, a copy of web1's file on web3 is different.
	if number, found := n.byExact[exact]; found {
		if first := n.hashes[number][1]; first != general {
			delete(n.byGeneral, first)
		}
		return number
	}
	if number, found := n.byGeneral[general]; found {
		delete(n.byExact, n.hashes[number][0])
		return number
	}
	number := len(n.hashes)
	if number == 0 {
		n.byExact, n.byGeneral = map[uint64]int{}, map[uint64]int{}
	}
	if number < limit {
		n.hashes, n.byExact[exact], n.byGeneral[general] = append(n.hashes, [2]uint64{exact, general}), number, number
	}
	return number
}
