# A JDK from conda-forge does not know this machine's certificates.
[ ! -f /etc/ssl/certs/java/cacerts ] || export JAVA_TOOL_OPTIONS=-Djavax.net.ssl.trustStore=/etc/ssl/certs/java/cacerts

before() {
  mkdir -p "$KEPT/.m2" "$GRADLE_USER_HOME/init.d"
  echo org.gradle.daemon=false >"$GRADLE_USER_HOME/gradle.properties"
  [ ! -f mvnw ] || sh mvnw --version || :
  [ ! -f gradlew ] || sh gradlew --version || lend_gradle
  # What a wrapper has fetched is the very version that the project names.
  mkdir -p "$KEPT/bin"
  for program in "$GRADLE_USER_HOME"/wrapper/dists/*/*/gradle-*/bin/gradle "$KEPT"/.m2/wrapper/dists/*/*/{,*/}bin/mvn; do
    [ ! -x "$program" ] || ln -sf "$program" "$KEPT/bin/"
  done
}

# Where the wrapper cannot download its Gradle, it gets ours.
lend_gradle() {
  local launcher place
  launcher=$(find -L "$(dirname "$(command -v gradle)")/.." -maxdepth 4 -name 'gradle-launcher-*.jar' | sed -n 1p)
  for place in "$GRADLE_USER_HOME"/wrapper/dists/*/*/; do
    [ -d "$place" ] && [ -n "$launcher" ] || continue
    ln -s "$(dirname "$(dirname "$launcher")")" "$place/gradle"
    touch "$place/$(basename "$(dirname "$place")").zip.ok"
  done
}

# A module that does not build, such as one that needs another's jar, is no reason to give up on the rest.
fall_back() {
  if [ -f pom.xml ]; then mvn -B --fail-never test-compile; else gradle --continue testClasses || :; fi
  [ -n "$(find . -name '*.class' -path '*test*' | sed -n 1p)" ]
}

after() {
  if [ -f pom.xml ]; then
    # Maven fetches a test framework's runner only once it has a test to run. So the smallest of each module runs.
    local tests
    tests=$(find . -path '*/src/test/*' -type f \( -name '*Test.*' -o -name '*Tests.*' \) -exec grep -l @Test {} + | xargs wc -c |
      sort -n | awk '{module = $2; sub(/\/src\/test\/.*/, "", module)} $2 != "total" && !seen[module]++ {print $2}' |
      sed 's|.*/||; s|\..*||' | paste -sd, -) || :
    mvn -B --fail-never package "-Dtest=${tests:-None}" -Dsurefire.failIfNoSpecifiedTests=false -DfailIfNoTests=false \
      -Dmaven.test.failure.ignore -Dmaven.javadoc.skip || :
    [ -z "$tests" ] || [ -d "$KEPT/.m2/repository/org/apache/maven/surefire" ]
    find "$KEPT/.m2" -name maven-metadata-local.xml | while read -r own; do rm -rf "$(dirname "$own")"; done
    # A plugin may fetch the project's latest release to compare with, which holds the fixes of earlier commits.
    find . -path '*/target/maven-archiver/pom.properties' | while read -r own; do
      rm -rf "$KEPT/.m2/repository/$(sed -n 's/^groupId=//p' "$own" | tr . /)/$(sed -n 's/^artifactId=//p' "$own")"
    done
    echo '<settings><offline>true</offline></settings>' >"$KEPT/.m2/settings.xml"
  else
    cat >"$SCRATCH/resolve.gradle" <<'END'
allprojects { project ->
  def all = project.objects.fileCollection()
  project.afterEvaluate { project.configurations.matching { it.canBeResolved }.all { all.from(it.incoming.artifactView { it.lenient(true) }.files) } }
  project.tasks.register("downloadAll") { doLast { all.files } }
}
END
    gradle --continue --no-configuration-cache --init-script "$SCRATCH/resolve.gradle" downloadAll || :
    rm -rf "$GRADLE_USER_HOME"/caches/build-cache-* "$GRADLE_USER_HOME/daemon"
    echo 'gradle.startParameter.offline = true' >"$GRADLE_USER_HOME/init.d/offline.gradle"
  fi
}
