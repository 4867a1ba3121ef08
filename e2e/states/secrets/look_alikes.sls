set_db_password:
  cmd.run:
    - name: |
        echo 'password_encryption = scram-sha-256'; echo 'invalid token: signature is wrong'
        true --password-file /etc/app/pw --no-password app; exit 1
