import { posix } from "node:path";
import type { Tree } from "../../tree.js";
import { type Ecosystem, firstOf, type Recipe, versionFile, type Wanted } from "./ecosystem.js";

const WRAPPER = "gradle/wrapper/gradle-wrapper.properties";
/** The first Gradle that runs on each Java. */
const GRADLE_FOR_JAVA: [gradle: number, belowJava: number][] = [
  [9.01, 99],
  [8.05, 22],
  [7.03, 18],
  [0, 12],
];

function isMaven(tree: Tree, directory: string): boolean {
  return tree.has(directory, "pom.xml");
}

/** A version file, a Gradle toolchain, or else any Java that compiles the release and runs the build tool. */
function javaFor(tree: Tree, directory: string, gradle: string | undefined): Wanted {
  const [line, pin] = versionFile(tree, directory, ".java-version");
  const sdkman = tree.nearest(directory, ".sdkmanrc");
  const files = tree.under(directory, /(^|\/)pom\.xml$|\.gradle(\.kts)?$/);
  const newest = (pattern: RegExp): [number, string] | undefined =>
    files
      .flatMap((path) => [...tree.text(path).matchAll(pattern)].map(([, n]): [number, string] => [Number(n), path]))
      .sort(([a], [b]) => b - a)[0];
  const toolchain = newest(/(?:JavaLanguageVersion\.of|jvmToolchain)\(\s*(\d+)/g);
  const release = newest(
    /(?:<(?:maven\.compiler\.(?:test)?(?:release|source)|java\.version|release|source)>|JavaVersion\.VERSION_|release(?:\.set\(| = ))(?:1[._])?(\d+)/gi,
  );
  const [major = 99, minor = 0] = gradle?.split(".").map(Number) ?? [];
  const below = GRADLE_FOR_JAVA.find(([first]) => major + minor / 100 >= first)?.[1] ?? 99;
  const least = Math.max(release?.[0] ?? 0, gradle && major >= 9 ? 17 : 0, below > 17 ? 11 : 8);
  return firstOf(
    [/(?:^|-)(?:1\.)?(\d+)/.exec(line ?? "")?.[1], pin],
    [/^java=(\d+)/m.exec(tree.text(sdkman ?? ""))?.[1], sdkman],
    [toolchain?.[0].toString(), toolchain?.[1]],
    [`>=${least}${below < 99 && below > least ? ` <${below}` : ""}`, release?.[1]],
  );
}

export const jvm: Ecosystem = {
  sources: /\.(java|kt|scala|groovy)$/,
  manifest: /(^|\/)(pom\.xml|(build|settings)\.gradle(\.kts)?)$/,
  anchors: [],
  nests: true,
  locks:
    /\.gradle(\.kts)?$|(^|\/)(gradle(-wrapper)?\.properties|maven-wrapper\.properties|[^/]*\.versions\.toml|gradle\.lockfile)$/,
  recipe(tree, directory): Recipe {
    if (isMaven(tree, directory)) {
      const least = /<requireMavenVersion>\s*<version>\[?([\d.]+)/.exec(tree.text(directory, "pom.xml"))?.[1];
      const maven = firstOf([least && `>=${least}`, posix.join(directory, "pom.xml")]);
      return { tools: { java: javaFor(tree, directory, undefined), maven }, install: "mvn -B test-compile" };
    }
    const version = /gradle-(\d[\d.]*)[^/]*\.zip/.exec(tree.text(directory, WRAPPER))?.[1];
    const gradle = firstOf([version, posix.join(directory, WRAPPER)]);
    return { tools: { java: javaFor(tree, directory, version), gradle }, install: "gradle testClasses" };
  },
  managers: [],
  // Java takes the home folder from the list of users, and not from HOME.
  env: (home) => ({
    MAVEN_OPTS: `-Duser.home=${home} -XX:TieredStopAtLevel=1`,
    MAVEN_USER_HOME: `${home}/.m2`,
    GRADLE_USER_HOME: `${home}/gradle`,
  }),
  offline: {},
  carried: [".m2/repository", "gradle/caches/modules-2"],
  kitOf(tree, directory, file) {
    const maven = isMaven(tree, directory);
    const builds = maven ? ["pom.xml"] : ["build.gradle", "build.gradle.kts"];
    const module =
      /^(.*?)\/?src\//.exec(file)?.[1] ?? posix.dirname(tree.nearest(posix.dirname(file), ...builds) ?? ".");
    return {
      runner: maven ? "maven" : "gradle",
      directory,
      module: posix.relative(directory, module || ".") || undefined,
    };
  },
};
