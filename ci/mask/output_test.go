package mask

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/saltproof/saltproof/ci"
)

// «» marks what must be hidden; all else must stay.
var marked = regexp.MustCompile(`«[^»]*»`)

func checkMarked(t *testing.T, texts []string) {
	t.Helper()
	m := knowing()
	for _, text := range texts {
		want := marked.ReplaceAllString(text, Masked)
		text = strings.NewReplacer("«", "", "»", "").Replace(text)
		if got := m.Text(text); got != want || m.Text(got) != got {
			t.Errorf("%s\n  got %s\n then %s\n want %s", text, got, m.Text(got), want)
		}
	}
}

func TestNamedSecrets(t *testing.T) {
	checkMarked(t, []string{
		`Command "DB_PASSWORD=«Tr0ub4dor» migrate --password=«plain»" would have been executed`,
		`export PGPASSWORD=«postgres»; psql`, `API_KEY=«abc»&&run`, `DB_PASSWORD_PROD=«horse» PIN=«4815» run`,
		`TOKEN='«two words»' SECRET="«a \" b»" run`, `PASSWORD='«it'"'"'s»' run`, `PASSWORD=«a\ b» run`, `PASSWORD=«pa"ss» run`,
		`sh -c "PASSWORD=\"«two words»\" run"`, `PASSWORD='«cut off at the li»`, `PASSWORD=«$ecret1» A_PASSWORD=«-x{y» B_PASSWORD=«[ab]c»`,
		`AWS_SECRET_ACCESS_KEY=«/Kx7MDENG/bPxRfi» run`, `java -Ddb.password=«horse» -jar a.jar`, `(token=«horse»)`,
		`run --password «horse» --port 80 --api-key '«a b»' -token «x1y»`, "run --password \\\n  «horse»", `run --auth «Tr0ub4dor»`,
		`Command '['run', '--password', '«horse»']' failed`,
		`https://h/x?access_token=«abc»&page=2`, `Server=db;Password=«a;b»;User Id=app`,
		`cmd_|-migrate_|-run --password=«horse»_|-run`, `'A=b\npass=«horse»\nC=d'`,
		`{"password": "«horse»", "api_key":"«x»", "port": 5}`, `{'db_pass': '«horse»'}`, `{\"token\": \"«horse»\"}`, `'password' => '«horse»',`,
		`password= «horse»`, `db_password: «correct horse»`, `env['TOKEN'] = '«horse»'`, "[db]\npassword = «correct horse» # why\nuser = app", "db:\n  password: «correct horse»\n  - api_key: «horse»\n",
		`echo "password: «horse»" > f`, `login with password: «hunter2» failed`, `rootpw: «$6$salt$Xy1z9Q»`,
		`curl -H "Authorization: Bearer «abc»" -H 'X-Api-Key: «abc»' -H PRIVATE-TOKEN:«abc1» https://h`,
		"> authorization: token «abc»\r\n> X-Vault-Token: «abc»\r\n> Cookie: «a=b; c=d»\r\n> Accept: */*",
		`-H 'Authorization: Digest «user=a, response=b»' h`, `{'Authorization': 'Basic «YTpi»'}`, `AUTH="Bearer «abc1»"`,
		`-H 'Authorization: «GenieKey a1B2c3D4»' h`, `Authorization: «Key a1B2c3D4» sent`, `run --password «-a1B2c3D4» -v`,
		`run --password:«a1B2c3D4» /password:«a1B2c3D4» token:«a1B2c3D4»`,
		`keytool -storepass «horse» -keypass «staple»`, `TS_AUTHKEY=«horse» ADMINPW=«staple» up --authkey «horse»`,
		"\x1b[1mPASSWORD=«horse»\x1b[0m",
		"PASSWORD=«" + strings.Repeat("x", 2*maxExamined) + "» run",
	})
}

func TestShapedSecrets(t *testing.T) {
	if len(shapes) > 64 {
		t.Error("shapesByByte has no bit for some shapes")
	}
	// Put together here, so that no scanner takes this file for a leak.
	body := func(n int) string { return strings.Repeat("a1B2", n)[:n] }
	var texts []string
	for _, token := range []string{
		"ghp_" + body(36), "ghs_" + body(36), "github_pat_" + body(22) + "_" + body(59), "glpat-" + body(9) + "-" + body(10),
		"glrt-" + body(27) + ".01." + body(9), "xoxb-1234567890-1234567890-" + body(24), "xapp-1-A012-1234-" + body(32),
		"AKIA" + strings.ToUpper(body(16)), "ASIA" + strings.ToUpper(body(16)), "hvs." + body(90), "s." + body(24),
		"eyJ" + body(17) + ".eyJ" + body(30) + "." + body(43), "eyJ" + body(17) + ".." + body(16) + "." + body(40),
		"npm_" + body(36), "pypi-AgE" + body(60), "AIza" + body(35), "sk_live_" + body(24),
	} {
		texts = append(texts, "«"+token+"»", `refused '«`+token+`»'.`, `a\n«`+token+"».")
	}
	checkMarked(t, append(texts,
		"https://hooks.slack.com/services/«T012/B012/"+body(24)+"»",
		`echo Bearer «c2FsdHByb29m»`, `Basic «YXBwOmhvcnNl»`,
		`curl -sS -u app:«horse» h`, `curl --user 'app:«a b»' h`, `mysql -u root -p«horse» db`, `mysqldump -p'«a b»' db`,
		`sshpass -p «horse» ssh -p 22 h`, `docker login -u app -p «horse» h`, `redis-cli -h db -a «horse» ping`,
		"curl \\\n  -u app:«horse» \\\n  h", "mysql \\\n\t-uroot \\\n\t-p«horse» db", `openssl rsa -passin pass:«horse» -in a`,
		`Unable to run command '['/bin/mysql', '-uroot', '-p«horse»']'`, `['curl', '-u', 'app:«horse»', 'h']`, `["sshpass", "-p", "«horse»", "ssh"]`,
		`['docker', 'login', '-p', '«horse»']`, `['redis-cli', '-a', '«horse»']`,
		`CREATE USER a IDENTIFIED BY '«a b»';`, `psql -c "ALTER ROLE a WITH PASSWORD '«horse»'"`,
	))
}

func TestOrdinaryOutputStays(t *testing.T) {
	checkMarked(t, []string{
		"PasswordAuthentication no\nPermitEmptyPasswords=no\nAuthorizedKeysFile .ssh/authorized_keys\nHostKey /etc/ssh/ssh_host_ed25519_key",
		"password_encryption = scram-sha-256\nssl_key_file = 'server.key'\nauth_delay.milliseconds = 500", "passwd: files systemd",
		"proxy_pass http://app:8080;\nauth_basic \"Restricted\";\nssl_certificate_key /etc/ssl/a.key;", "Pin: release a=stable\nPin-Priority: 900",
		"PWD=/srv/app OLDPWD=/ SSH_AUTH_SOCK=/tmp/ssh-a1B2c3/agent.1 PASSWORD_FILE=pw.txt PASS_MAX_DAYS=99999 AUTH=basic",
		`PASSWORD=$DB_PASSWORD TOKEN="${TOKEN}" SECRET=$(cat f) --password <password> --token=**** pass={{ x }} PASSWORD= run`,
		"passwd: password updated successfully", "cat: /run/secrets/db_password: Permission denied", "invalid token: signature is wrong",
		"pam_unix(sshd:auth): authentication failure; user=app", "Failed to get secret: timeout", "Enter password: \nAccess denied (using password: YES)",
		"--- PASS: TestOAuth2Login (0.01s)\nPASS: test_db\npass=12 fail=0 max_tokens=4096", "unexpected token: '}'", "Authorization: denied",
		"docker login --password-stdin registry1.example.com", "psql --no-password app", "apt-key adv --recv-keys 1A2B3C4D5E6F", "The --password option is unsafe",
		"grep 'password=' /etc/app.conf && echo 'found'", "    password = lookup(name)\n    if token == expected:", `[ "$token" != other ]`,
		"ssh_key=id_ed25519 secret_name=db1 public_key=AAAAC3NzaC1lZDI1", "set_db_password: Command \"true\" run", "auth1: Minion did not return",
		"Bearer authentication failed. Basic configuration done", "mysql -u root -p app; mkdir -p /a", "curl -u $USER:$PASSWORD h", "ssh -p 22 h",
		"commit 9fceb02d0ae598e95dc970b74767f19372d61af8 id 123e4567-e89b-12d3-a456-426614174000 arn:aws:secretsmanager:eu-west-1:1:secret:db",
		"1 of 2 minions did not pass: i-0a1b2c3d. On app-token: vault.token: renew-it (cmd.run) failed", "privkey: salt://Keys/a",
		`['mysql', '-p', 'app']`, "mysql -e 'select 1'\nmkdir -pv /a", "run --password -v --token --a1b2c3d4", "openssl rsa -passin env:PASS",
		"pillar.get db:password:eu1a2b3", "pull registry/secret:1a2b3c4d", "arn:aws:secretsmanager:eu-west-1:1:secret:db-a1B2c3", "token:expired",
		"tasks.runAllTheMigrationsInOrd", "requisite failed: users.users_ssh_auth_app_0, postgres.set-password",
	})
}

func TestACommandsSecretIsHiddenWhereItIsPrinted(t *testing.T) {
	const secret = "Tr0ub4dor"
	reason := ci.CodeRetcode.Because("login failed for %s as postgres", secret)
	result := ci.Result{Minion: ci.Minion{Reason: reason}, Detail: ci.Detail{States: []ci.State{
		{ID: "check", Comment: "no " + secret, Changes: []byte(`{"stderr": "login failed for ` + secret + `"}`)},
		{ID: "migrate", Name: "PGPASSWORD=postgres migrate --token " + secret},
		{ID: `SECRET='it'"'"'s mine' run`, Comment: "it's mine"},
	}}}
	outcome := ci.Outcome{Reason: reason, Steps: []ci.Step{{Name: "run --password st3p-one", Reason: ci.CodeRetcode.Because("bad st3p-one")}}}
	m := knowing()
	m.Result(&result)
	m.Outcome(&outcome)
	if got, _ := json.Marshal([]any{result, outcome}); strings.Contains(string(got), secret) || strings.Contains(string(got), "st3p-one") || strings.Contains(string(got), "mine") {
		t.Errorf("got %s", got)
	}
	if want := "login failed for [masked] as postgres"; result.Reason.Message != want || outcome.Reason.Message != want {
		t.Errorf("got %q and %q", result.Reason.Message, outcome.Reason.Message)
	}
}

func TestACommandsSecretIsHiddenInNestedStates(t *testing.T) {
	const states = `{"ret": {"cmd_|-migrate_|-DB_PASSWORD=Tr0ub4dor migrate_|-run": {"changes": {"stderr": "login failed for Tr0ub4dor"}}}}`
	for _, result := range []ci.Result{
		{Detail: ci.Detail{Return: []byte(states)}},
		{Detail: ci.Detail{States: []ci.State{{ID: "apply", Changes: []byte(states)}}}},
	} {
		knowing().Result(&result)
		if got, _ := json.Marshal(result); strings.Contains(string(got), "Tr0ub4dor") || !strings.Contains(string(got), "login failed for [masked]") {
			t.Errorf("got %s", got)
		}
	}
}

func TestNamesLeaveAQuotedReturnReadable(t *testing.T) {
	got := knowing().reason(ci.CodeRetcode.Because(`failed: {"token":null,"password":{"old":"a"},"pass":[1],"secrets":{"db":"b"},"port":5}`))
	if want := `failed: {"token":null,"password":{"old":"[masked]"},"pass":["[masked]"],"secrets":{"db":"[masked]"},"port":5}`; got.Message != want {
		t.Errorf("got %s", got.Message)
	}
}

func TestAHeaderInThePillar(t *testing.T) {
	m := New(nil, ci.Request{Pillar: map[string]any{"auth_header": "Bearer horse", "token_header": "X-Token", "headers": []any{"X-Api-Key: staple"}}})
	if got, want := m.Text("Bearer horse, horse, staple, X-Token"), "[masked], [masked], [masked], X-Token"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestEverySecretWordHasAStem(t *testing.T) {
	words := append(slices.Clone(secretParts), "token", "key", "keys")
	for word := range secretWords {
		words = append(words, word)
	}
	for _, word := range words {
		if !hasSecretStem(word) || !hasSecretStem(strings.ToUpper(word)) {
			t.Errorf("no key with %q would be secret", word)
		}
	}
}

func TestSecretsThatShareTheirBeginnings(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		secrets := rapid.SliceOf(rapid.StringMatching(`[XY]{4,9}`)).Draw(t, "secrets")
		text := rapid.StringMatching(`[XY]{0,40}`).Draw(t, "text")
		m := knowing()
		var all []span
		for _, secret := range secrets {
			m.Learn(map[string]any{"password": secret})
			for i := range text {
				if strings.HasPrefix(text[i:], secret) {
					all = append(all, span{i, i + len(secret)})
				}
			}
		}
		if got, want := m.Text(text), hide(text, all); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func FuzzNoTextBreaksTheRules(f *testing.F) {
	f.Add(`curl -u a:b -H "Authorization: Bearer x" --token 'y' {\"pass\": z}`)
	f.Fuzz(func(t *testing.T, text string) {
		m := New(nil, ci.Request{Args: []any{text}})
		if got := m.Text(text + "\nrun DB_PASSWORD=Tr0ub4dor"); strings.HasSuffix(got, "Tr0ub4dor") && !strings.ContainsAny(text, "\x1b") {
			t.Errorf("got %q", got)
		}
	})
}

// The time for each secret must not grow with their number.
func BenchmarkSecretsWithOnePrefix(b *testing.B) {
	for _, count := range []int{500, 5000, 50_000} {
		var secrets []string
		for i := range count {
			secrets = append(secrets, fmt.Sprintf("shared-prefix-%06d", i))
		}
		text := strings.Join(secrets, " ")
		for name, learn := range map[string]func() *Masker{
			"at once": func() *Masker { return knowing(secrets...) },
			"one by one": func() *Masker {
				m := knowing()
				for _, secret := range secrets {
					m.Learn(map[string]any{"token": secret})
				}
				return m
			},
		} {
			b.Run(fmt.Sprint(count, " ", name), func(b *testing.B) {
				for b.Loop() {
					if strings.Contains(learn().Text(text), "shared") {
						b.Fatal("a secret is left")
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*count), "ns/secret")
			})
		}
	}
}

// Output that is nothing but names must cost no more for each byte as it grows.
func BenchmarkOutputFullOfNames(b *testing.B) {
	for _, part := range []string{"a_key=", "cookie: a=b # ", "--token ", "curl ", "eyJ", `pass=" `, "token = a(", "a,token:", "curl', '"} {
		for _, size := range []int{64 << 10, 1 << 20} {
			text, m := strings.Repeat(part, size/len(part))+" -", knowing()
			b.Run(fmt.Sprint(part, size), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					m.Text(text)
				}
			})
		}
	}
}
