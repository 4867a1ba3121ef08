package wire

import (
	"hash/maphash"
	"math"

	"github.com/tidwall/gjson"
)

var digestSeed = maphash.MakeSeed()

// Digest stands for a value that is not kept. It ignores the order of keys and the spelling of
// numbers and text, in which an event, the job cache and Salt's account of a step may differ. It means
// nothing outside this process: the seed is random, so that nobody can prepare two values with one digest.
func Digest(v Value) uint64 {
	kind, sum := uint64(v.Type), uint64(0)
	switch {
	case v.Type == gjson.String:
		sum = maphash.String(digestSeed, v.Str)
	case v.Type == gjson.Number:
		sum = math.Float64bits(v.Num)
	case v.IsObject():
		for key, member := range v.ForEach {
			sum += combine(maphash.String(digestSeed, key.Str), Digest(member))
		}
	case v.IsArray():
		kind = '['
		for _, item := range v.ForEach {
			sum = combine(sum, Digest(item))
		}
	}
	return combine(kind, sum)
}

func combine(a, b uint64) uint64 { return maphash.Comparable(digestSeed, [2]uint64{a, b}) }
