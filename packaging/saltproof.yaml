# Settings of the saltproof service. `saltproof serve --help` lists them all: a
# key here is the environment variable in lower case, without SALTPROOF_.
#
# Before the first start, as root:
#   1. Set salt_url, salt_username and salt_eauth below.
#   2. Put that user's password in /etc/saltproof/salt-password.
#   3. saltproof token > /etc/saltproof/token
#   4. saltproof doctor --config /etc/saltproof/saltproof.yaml

# salt-api, and the external_auth user that saltproof logs in as.
salt_url: https://127.0.0.1:8000
salt_username: saltproof
salt_password_file: /etc/saltproof/salt-password
salt_eauth: pam
# The CA of salt-api's certificate, if the system does not trust it.
#salt_ca_file: /etc/saltproof/salt-ca.pem

# The token of the one caller that may do everything.
token_file: /etc/saltproof/token

# Callers with fewer rights.
#callers:
#  - name: web-team
#    token_sha256: 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08
#    allow: {kinds: [state], sls: [app, app.*], minions: [web*], pillar_keys: [version]}

# Callers send their token with every request, so use TLS beyond loopback.
listen: 127.0.0.1:8080
#tls_cert_file: /etc/saltproof/server.crt
#tls_key_file: /etc/saltproof/server.key
# Where clients, and the links in reports and notifications, reach the service.
#url: https://saltproof.example.com
# A label that every report, page and message shows.
#environment: production

# A SQLite file, or a postgres:// URL for several replicas.
database: /var/lib/saltproof/saltproof.db
# Judge and keep every state run on the master, scheduled ones too.
#watch: true
# How long finished runs and watched results are kept.
#retention: 30d

# A Slack webhook that hears of every run that does not pass.
#slack_webhook_url_file: /etc/saltproof/slack-webhook
# More destinations. The format is slack, teams, or json with a secret_file.
#notifications:
#  - name: leads
#    format: teams
#    url_file: /etc/saltproof/teams-webhook
#    events: [failed, recovered, approval]
#    dry_runs: false
