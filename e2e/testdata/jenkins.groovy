// Stands in for Jenkins: groovy jenkins.groovy JENKINSFILE STEP BUILDS_JSON
// It knows only what our templates use, and anything else is an error. sh runs for real. Each build
// leaves its exit code in "exit-code", and what the junit step was given in "published.xml".

class ShellFailure extends Exception {
    int code
}

abstract class Jenkins extends Script {
    Map env
    File workspace
    Map credentialStore
    Script library

    def saltproof(Map arguments) { library.call(arguments) }

    def sh(String script) {
        def builder = new ProcessBuilder('sh', '-e', '-c', script).directory(workspace).inheritIO()
        builder.environment().putAll(env)
        int code = builder.start().waitFor()
        if (code != 0) throw new ShellFailure(code: code)
    }

    def withEnv(List pairs, Closure body) {
        Map before = new HashMap(env)
        pairs.each { def (name, value) = it.toString().split('=', 2); env[name] = value }
        try { body() } finally { env.clear(); env.putAll(before) }
    }

    def string(Map binding) { "${binding.variable}=${credentials(binding.credentialsId)}" }
    def withCredentials(List bindings, Closure body) { withEnv(bindings, body) }
    def credentials(String id) { assert credentialStore.containsKey(id); credentialStore[id] }
    def pwd(Map options) { assert options.tmp; new File(workspace, 'tmp').with { mkdirs(); path } }
    def writeFile(Map options) { new File(options.file).setText(options.text, options.encoding) }
    def archiveArtifacts(Map options) { assert options.allowEmptyArchive || new File(workspace, options.artifacts).exists() }

    def junit(Map options) {
        def report = new File(workspace, options.testResults)
        assert options.allowEmptyResults || report.exists()
        if (report.exists()) new File(workspace, 'published.xml').bytes = report.bytes
    }

    // The declarative blocks.
    String any = 'any'
    List conditions
    Closure afterwards = {}

    def pipeline(Closure body) { body(); try { allStages() } finally { afterwards() } }
    Closure allStages
    def agent(String label) {}
    def environment(Closure body) { body(); binding.variables.each { name, value -> env[name] = value } }
    def stages(Closure body) { allStages = body }
    def stage(String name, Closure body) { conditions = []; body() }
    def when(Closure body) { body() }
    def changeRequest() { conditions << (env.CHANGE_ID != null) }
    def buildingTag() { conditions << (env.TAG_NAME != null) }
    def branch(String name) { conditions << (env.BRANCH_NAME == name) }
    def not(Closure body) { body(); conditions[-1] = !conditions[-1] }
    def steps(Closure body) { if (conditions.every()) body() }
    def post(Closure body) { body() }
    def always(Closure body) { afterwards = body }
}

def shell = new GroovyShell(Jenkins.classLoader, new org.codehaus.groovy.control.CompilerConfiguration(scriptBaseClass: 'Jenkins'))
def (jenkinsfile, step) = args[0..1].collect { shell.parse(new File(it)).class }
for (build in new groovy.json.JsonSlurper().parse(new File(args[2]), 'UTF-8')) {
    def state = [env: new HashMap(build.Env), workspace: new File(build.Dir), credentialStore: ['saltproof-token': System.getenv('STORED_TOKEN')]]
    int code = 0
    try {
        jenkinsfile.newInstance(state + [library: step.newInstance(state)]).run()
    } catch (ShellFailure failure) {
        code = failure.code
    }
    new File(build.Dir, 'exit-code').text = code
}
