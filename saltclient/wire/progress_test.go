package wire

import "testing"

func TestProgress(t *testing.T) {
	const ended = `{"ret": {"__id__": "migrate", "__sls__": "app", "__run_num__": 2, "result": null}, "len": 7}`
	for data, want := range map[string]Progress{
		`{"cmd": "_minion_event", "data": ` + ended + `}`: {3, 7, "migrate", "app"},
		ended: {3, 7, "migrate", "app"},
		`{"ret": {"__run_num__": 9223372036854775807}, "len": 7}`:                                           {Done: 7, Total: 7},
		`{"ret": {"__run_num__": 0, "result": null, "comment": "Started in a separate process"}, "len": 7}`: {},
		`{"ret": {"__run_num__": -2}, "len": 7}`:                                                            {},
		`{"ret": {"__run_num__": 2}}`:                                                                       {},
		`{"cmd": "_minion_event", "data": "VALUE_TRIMMED"}`:                                                 {},
		`{"ret": `: {},
	} {
		event := NewEvent("salt/job/1/prog/eu/web1/2", []byte(`{"data": `+data+`}`))
		if got, ok := event.Progress(); got != want || ok != (want != Progress{}) || event.Minion != "eu/web1" {
			t.Errorf("%s: got %+v, %t from %q", data, got, ok, event.Minion)
		}
	}
}

func TestProgressIsNeverAReturn(t *testing.T) {
	if ret, ok := NewEvent("salt/job/1/prog/web1/0", []byte(`{"data": {"id": "web1", "return": true, "retcode": 0}}`)).Return(); ok {
		t.Errorf("got %+v", ret)
	}
}
