package verdict

import (
	"hash/maphash"
	"math"

	"github.com/tidwall/gjson"

	"github.com/saltproof/saltproof/saltclient/wire"
)

// digest stands for a return that is not kept. It means nothing outside this process: the seed is
// random, so that nobody can prepare two returns with one digest.
type digest uint64

var digestSeed = maphash.MakeSeed()

// digestOf ignores the order of keys and the spelling of numbers and text, in which an event, the
// job cache and Salt's account of a step may differ.
func digestOf(v wire.Value) digest {
	kind, sum := digest(v.Type), digest(0)
	switch {
	case v.Type == gjson.String:
		sum = digestOfText(v.Str)
	case v.Type == gjson.Number:
		sum = digest(math.Float64bits(v.Num))
	case v.IsObject():
		for key, member := range v.ForEach {
			sum += combine(digestOfText(key.Str), digestOf(member))
		}
	case v.IsArray():
		kind = '['
		for _, item := range v.ForEach {
			sum = combine(sum, digestOf(item))
		}
	}
	return combine(kind, sum)
}

func digestOfText(text string) digest { return digest(maphash.String(digestSeed, text)) }

func combine(a, b digest) digest { return digest(maphash.Comparable(digestSeed, [2]digest{a, b})) }
