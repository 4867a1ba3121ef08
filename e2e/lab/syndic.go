package lab

import (
	"maps"
	"os"

	"github.com/saltproof/saltproof/e2e/child"
)

// SyndicSalt is the release that `make test-all` installs for Options.Syndic.
const SyndicSalt = "3007"

// What Options.Syndic adds to a lab.
const (
	Syndic       = "syndic"        // The salt-syndic process, and the id of its key on the lab's master.
	SyndicMaster = "syndic-master" // The master that it passes jobs to.
	FarMinion    = "far1"          // A minion of that master. Its grain team is "far".
	FarGhost     = "farghost"      // A key on that master that never runs, unless Options.NoGhost is set.
)

// configureSyndic writes the settings of the lower master, its syndic and its
// minion. The lower master serves the same states and pillar as the upper one.
func (l *Lab) configureSyndic(upper settings) (err error) {
	for _, port := range []*int{&l.ports.syndicPublish, &l.ports.syndicRet} {
		if *port, err = child.FreePort(); err != nil {
			return err
		}
	}
	lower := settings{
		"id":                 SyndicMaster,
		"publish_port":       l.ports.syndicPublish,
		"ret_port":           l.ports.syndicRet,
		"syndic_master":      "127.0.0.1",
		"syndic_master_port": l.ports.ret,
	}
	for _, shared := range []string{"auto_accept", "worker_threads", "file_roots", "pillar_roots", "nodegroups", "fileserver_list_cache_time"} {
		lower[shared] = upper[shared]
	}
	if err := l.writeConfig(SyndicMaster, "master", lower, nil); err != nil {
		return err
	}
	// salt-syndic reads both files of its folder, and takes its id from this one.
	// Without publish_port here it would listen for jobs on its own master's port.
	syndic := settings{"id": Syndic, "publish_port": l.ports.publish}
	maps.Copy(syndic, quickReconnect)
	if err := l.writeConfig(SyndicMaster, "minion", syndic, nil); err != nil {
		return err
	}
	far := l.minionSettings(FarMinion, "far")
	if err := l.writeConfig(FarMinion, "minion", far, settings{"master_port": l.ports.syndicRet}); err != nil {
		return err
	}
	return os.Mkdir(l.Scratch(FarMinion), 0o755)
}
