package wire

import "testing"

func TestStopOf(t *testing.T) {
	const jid = "20260102150405123456"
	for _, c := range []struct{ tag, data, want string }{
		{"salt/job/9/new", `"fun": "state.soft_kill", "arg": ["` + jid + `", "a state"]`, jid},
		{"salt/job/9/new", `"fun": "saltutil.signal_job", "arg": [` + jid + `, 15]`, jid},
		{"salt/job/9/new", `"fun": "state.soft_kill", "arg": ["jid=` + jid + `"]`, jid},
		{"syndic/east/salt/job/9/new", `"fun": "state.soft_kill", "arg": [{"__kwarg__": true, "jid": ` + jid + `}]`, jid},
		{"salt/run/9/new", `"fun": "runner.state.soft_kill", "fun_args": [{"jid": "` + jid + `"}]`, jid},
		{"salt/job/9/new", `"fun": ["test.ping", "state.soft_kill"], "arg": [[], ["` + jid + `"]]`, jid},
		{"salt/job/9/ret/web1", `"fun": "state.soft_kill", "fun_args": ["` + jid + `"], "return": null`, jid},
		{"salt/job/9/new", `"fun": "saltutil.find_job", "arg": ["` + jid + `"]`, ""},
		{"salt/job/9/new", `"fun": "state.soft_kill", "arg": []`, ""},
	} {
		stop, ok := StopOf(NewEvent(c.tag, []byte(`{"data": {`+c.data+`}}`)))
		if stop.JID != c.want || ok != (c.want != "") {
			t.Errorf("%s: got %+v, %t", c.data, stop, ok)
		}
	}
}

func TestACacheThatLostTheTargetNamesNoMinion(t *testing.T) {
	info, _ := Parse([]byte(`{"Function": "state.apply", "Target": "unknown-target", "Target-type": "list", "Minions": ["web1"]}`))
	if job, _ := JobOf(info); job.Target != "" || job.TargetType != "" || len(job.Missing) > 0 {
		t.Errorf("got %+v", job)
	}
}
