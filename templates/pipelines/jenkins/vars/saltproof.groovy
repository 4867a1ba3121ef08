// A shared-library step. The agent needs saltproof on its PATH.
//
//   saltproof target: 'web*', sls: 'app', pillar: [version: env.GIT_COMMIT], test: env.CHANGE_ID != null
//
// Every argument is a field of the request, except:
//   url            where the service is (default: the variable SALTPROOF_URL)
//   credentialsId  a secret text or OpenID Connect id token credential (default: saltproof-token)
//   reports        folder for the reports; give each call its own (default: salt-report)

import groovy.json.JsonOutput

def call(Map arguments) {
    Map request = new LinkedHashMap(arguments)
    String url = request.remove('url') ?: env.SALTPROOF_URL ?: ''
    String credentialsId = request.remove('credentialsId') ?: 'saltproof-token'
    String reports = request.remove('reports') ?: 'salt-report'
    String requestFile = "${pwd(tmp: true)}/saltproof-${UUID.randomUUID()}.json"

    // The request travels as a file, and the scripts are constants: no value is read as code.
    withEnv(["SALTPROOF_URL=${url}", "SALT_REQUEST=${requestFile}", "SALT_REPORTS=${reports}"]) {
        try {
            sh 'rm -f -- "$SALT_REPORTS/junit.xml" "$SALT_REPORTS/report.html"'
            writeFile file: requestFile, text: JsonOutput.toJson(request), encoding: 'UTF-8'
            withCredentials([string(credentialsId: credentialsId, variable: 'SALTPROOF_TOKEN')]) {
                sh 'saltproof run --file="$SALT_REQUEST" --junit="$SALT_REPORTS/junit.xml" --html="$SALT_REPORTS/report.html"'
            }
        } finally {
            sh 'rm -f -- "$SALT_REQUEST"'
            // The exit code has decided the build. Missing files must not hide its cause.
            junit testResults: "${reports}/junit.xml", allowEmptyResults: true
            archiveArtifacts artifacts: "${reports}/report.html", allowEmptyArchive: true
        }
    }
}
