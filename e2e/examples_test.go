package e2e

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/saltproof/saltproof/ci"
	"github.com/saltproof/saltproof/e2e/harness"
)

func fencedBlocks(page, language string) (blocks []string) {
	for _, found := range regexp.MustCompile("(?ms)^ *```"+language+"\n(.*?)^ *```").FindAllStringSubmatch(page, -1) {
		blocks = append(blocks, found[1])
	}
	return blocks
}

func TestEveryRequestFieldIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/requests.md")
	harness.Must(t, err)
	for prefix, fields := range map[string]reflect.Type{
		"": reflect.TypeFor[ci.Request](), "expect.": reflect.TypeFor[ci.Expect](),
		"allow.": reflect.TypeFor[ci.Allow](), "source.": reflect.TypeFor[ci.Source](),
	} {
		for field := range fields.Fields() {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !strings.Contains(string(page), "`"+prefix+name+"`") {
				t.Errorf("docs/requests.md lacks %s%s", prefix, name)
			}
		}
	}
}

const (
	clusterRequest = "../docs/examples/cluster-update.yaml"
	webRequest     = "../docs/examples/web-rollout.yaml"
)

func TestTheManualQuotesTheExampleRequests(t *testing.T) {
	for path, name := range map[string]string{clusterRequest: "rollouts.md", webRequest: "rolling-updates.md"} {
		page, err := os.ReadFile("../docs/" + name)
		harness.Must(t, err)
		request, err := os.ReadFile(path)
		harness.Must(t, err)
		if !strings.Contains(string(page), "```yaml\n"+string(request)+"```") {
			t.Errorf("docs/%s differs from %s", name, path)
		}
	}
}
