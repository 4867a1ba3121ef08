package lab

import (
	"encoding/json"
	"maps"
	"os"
	"os/user"
	"path/filepath"

	"github.com/saltproof/saltproof/e2e/child"
)

type settings = map[string]any

func (l *Lab) configure(opts Options) (err error) {
	for _, port := range []*int{&l.ports.api, &l.ports.publish, &l.ports.ret} {
		if *port, err = child.FreePort(); err != nil {
			return err
		}
	}
	master, err := l.masterSettings(opts)
	if err != nil {
		return err
	}
	if opts.Syndic != "" {
		master["order_masters"] = true
		if err := l.configureSyndic(master); err != nil {
			return err
		}
	}
	if err := l.writeConfig(Master, "master", master, opts.Master); err != nil {
		return err
	}
	for _, id := range l.Minions {
		team := "db"
		if id == "web1" || id == "web2" {
			team = "web"
		}
		if err := l.writeConfig(id, "minion", l.minionSettings(id, team), opts.Minion); err != nil {
			return err
		}
		if err := os.Mkdir(l.Scratch(id), 0o755); err != nil {
			return err
		}
	}
	if opts.Twin {
		return l.configureTwin(opts.Minion)
	}
	return nil
}

func (l *Lab) masterSettings(opts Options) (settings, error) {
	e2e, err := child.RepoPath("e2e")
	if err != nil {
		return nil, err
	}
	roots := []string{filepath.Join(l.Dir, "states")}
	if err := os.Mkdir(roots[0], 0o755); err != nil {
		return nil, err
	}
	for _, root := range opts.States {
		if root, err = filepath.Abs(root); err != nil {
			return nil, err
		}
		roots = append(roots, root)
	}
	rest, err := l.apiSettings(opts)
	if err != nil {
		return nil, err
	}
	return settings{
		"id":             "lab",
		"publish_port":   l.ports.publish,
		"ret_port":       l.ports.ret,
		"auto_accept":    true,
		"worker_threads": 3,
		"file_roots":     settings{"base": append(roots, filepath.Join(e2e, "states"))},
		"pillar_roots":   settings{"base": []string{filepath.Join(e2e, "pillar")}},
		"nodegroups":     settings{"front": "L@web1,web2", "databases": "G@team:db"},
		"sharedsecret":   Password,
		"external_auth": settings{Eauth: settings{
			Username:       []string{".*", "@runner", "@jobs", "@wheel", "@events"},
			NarrowUsername: []string{"test.*", "@events"},
		}},
		"netapi_enable_clients":      []string{"local", "local_async", "local_batch", "runner", "runner_async", "wheel", "wheel_async"},
		"rest_" + opts.API:           rest,
		"fileserver_list_cache_time": 0, // WriteState takes effect at once.
	}, nil
}

func (l *Lab) apiSettings(opts Options) (settings, error) {
	listen := map[string]string{CherryPy: "host", Tornado: "address"}[opts.API]
	rest := settings{listen: "127.0.0.1", "port": l.ports.api, "disable_ssl": !opts.TLS}
	if !opts.TLS {
		l.URL = "http://" + child.Address(l.ports.api)
		return rest, nil
	}
	l.URL = "https://" + child.Address(l.ports.api)
	l.CAFile = filepath.Join(l.Dir, "api.crt")
	keyFile := filepath.Join(l.Dir, "api.key")
	rest["ssl_crt"], rest["ssl_key"] = l.CAFile, keyFile
	return rest, writeCertificate(l.CAFile, keyFile)
}

// A fleet spreads its reconnections over many seconds; a lab need not.
var quickReconnect = settings{
	"acceptance_wait_time": 1,
	"random_reauth_delay":  1,
	"recon_default":        200,
	"recon_max":            1000,
	"recon_randomize":      false,
	"master_tries":         -1,
}

func (l *Lab) minionSettings(id, team string) settings {
	minion := settings{
		"id":          id,
		"master":      "127.0.0.1",
		"master_port": l.ports.ret,
		// Salt finds no address on a machine without ip or ifconfig.
		"grains":       settings{"role": "web", "team": team, "scratch": l.Scratch(id), "ipv4": []string{"127.0.0.1"}},
		"mine_enabled": false,
	}
	maps.Copy(minion, quickReconnect)
	return minion
}

// Reconfigure restarts the master or a minion with top-level settings that
// replace its own, and those of an earlier call. Nil gives it its own again.
func (l *Lab) Reconfigure(name string, overrides map[string]any) error {
	if err := l.known(name); err != nil {
		return err
	}
	folder := "minion.d"
	if name == Master {
		folder = "master.d"
	}
	all := settings{}
	maps.Copy(all, overrides)
	text, err := json.Marshal(all)
	if err != nil {
		return err
	}
	if err := writeFile(filepath.Join(l.Dir, name, folder, "overrides.conf"), text); err != nil {
		return err
	}
	return l.Restart(name)
}

// writeConfig writes JSON, which Salt reads as the YAML that it is.
func (l *Lab) writeConfig(name, file string, own, overrides settings) error {
	me, err := user.Current()
	if err != nil {
		return err
	}
	home := filepath.Join(l.Dir, name)
	all := settings{
		"root_dir":               home,
		"sock_dir":               filepath.Join(home, "s"),
		"pki_dir":                filepath.Join(home, "pki"),
		"user":                   me.Username,
		"interface":              "127.0.0.1",
		"enable_fqdns_grains":    false,
		"enable_gpu_grains":      false,
		"metadata_server_grains": false,
	}
	maps.Copy(all, own)
	maps.Copy(all, overrides)
	text, err := json.MarshalIndent(all, "", " ")
	if err != nil {
		return err
	}
	return writeFile(filepath.Join(home, file), text)
}

func writeFile(path string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o644)
}
