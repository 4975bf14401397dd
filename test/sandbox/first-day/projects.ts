// One small project for each toolchain: its first install, and the work that follows.

export interface Project {
  files: Record<string, string>;
  install?: string;
  work: string[];
}

const packageJson = (fields: object) => JSON.stringify({ name: "day", version: "1.0.0", license: "MIT", ...fields });

const NODE_FILES = {
  ".gitignore": "node_modules\nout\n",
  "package.json": packageJson({
    scripts: { build: "esbuild main.js --bundle --outfile=out/main.js", test: "node out/main.js" },
    dependencies: { "is-number": "7.0.0", esbuild: "0.25.0" },
  }),
  "main.js": 'if (!require("is-number")(1)) throw new Error("wrong");',
};

const PYTHON_FILES = {
  ".gitignore": ".venv\n__pycache__\nbuild\ndist\n*.egg-info\n",
  "pyproject.toml": `[project]\nname = "day"\nversion = "1"\nrequires-python = ">=3.9"\ndependencies = ["six==1.16.0"]
[build-system]\nrequires = ["setuptools"]\nbuild-backend = "setuptools.build_meta"\n`,
  "src/day.py": "import six\nANSWER = six.PY3\n",
  "test_day.py": "import day, unittest\nclass Day(unittest.TestCase):\n  def test(self): self.assertTrue(day.ANSWER)\n",
};

const POM = `<project><modelVersion>4.0.0</modelVersion><groupId>day</groupId><artifactId>day</artifactId><version>1</version>
  <properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
  <dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>
</project>`;

const BROWSE = `import { chromium } from "playwright-core";
  const browser = await chromium.launch({ executablePath: process.argv[2] });
  const page = await browser.newPage();
  await page.goto(process.argv[3]);
  if ((await page.textContent("h1")) !== "Served") process.exitCode = 1;
  await browser.close();`;

const POOL = `import multiprocessing
if __name__ == "__main__":
  with multiprocessing.get_context("forkserver").Pool(2) as pool, multiprocessing.Manager() as manager:
    assert list(manager.list(pool.map(abs, [-1, -2]))) == [1, 2]
`;

export const PROJECTS: Record<string, Project> = {
  npm: { files: NODE_FILES, install: "npm install", work: ["npm run build", "npm test", "npm install ms@2", "npm ci"] },
  pnpm: {
    files: { ...NODE_FILES, "pnpm-workspace.yaml": "allowBuilds:\n  esbuild: true\n" },
    install: "pnpm install",
    work: ["pnpm build", "pnpm test", "pnpm add ms@2"],
  },
  Yarn: { files: NODE_FILES, install: "yarn", work: ["yarn build", "yarn test", "yarn add ms@2"] },
  "Yarn 4, from Corepack,": {
    files: {
      ".gitignore": ".pnp.*\n.yarn\n",
      "package.json": packageJson({ packageManager: "yarn@4.9.0", dependencies: { "is-number": "7.0.0" } }),
      "main.js": NODE_FILES["main.js"],
    },
    install: "corepack yarn install",
    work: ["corepack yarn node main.js", "corepack yarn add ms@2"],
  },
  pip: {
    files: PYTHON_FILES,
    install: "python3 -m venv .venv && .venv/bin/pip install -e .",
    work: ["source .venv/bin/activate && pip wheel -w dist . && python -m unittest", ".venv/bin/pip install idna"],
  },
  uv: { files: PYTHON_FILES, install: "uv sync", work: ["uv build", "uv run python -m unittest", "uv add idna"] },
  Cargo: {
    files: {
      ".gitignore": "target\n",
      "Cargo.toml": '[package]\nname = "day"\nversion = "1.0.0"\nedition = "2021"\n[dependencies]\nitoa = "1"\n',
      "src/lib.rs": '#[test]\nfn prints() { assert_eq!(itoa::Buffer::new().format(1), "1"); }\n',
    },
    install: "cargo build",
    work: ["cargo test", "cargo add cfg-if && cargo check"],
  },
  Go: {
    files: {
      "go.mod": "module day\n\ngo 1.21\n",
      "day.go": 'package day\nimport "github.com/google/uuid"\nvar ID = uuid.New()\n',
      "day_test.go": 'package day\nimport "testing"\nfunc TestID(t *testing.T) { if ID.Version() != 4 { t.Fail() } }\n',
    },
    install: "go mod tidy",
    work: ["go build ./...", "go test ./...", "go get github.com/google/go-cmp@v0.6.0"],
  },
  Maven: {
    files: {
      ".gitignore": "target\n",
      "pom.xml": POM,
      "src/test/java/DayTest.java": "public class DayTest { @org.junit.Test public void passes() {} }\n",
    },
    install: "mvn -B -q compile",
    work: ["mvn -B test | grep 'Tests run: 1'"],
  },
  CMake: {
    files: {
      ".gitignore": "build\n",
      "CMakeLists.txt": `cmake_minimum_required(VERSION 3.16)\nproject(day C)\nadd_executable(day day.c)
enable_testing()\nadd_test(NAME day COMMAND day)\n`,
      "day.c": "int main(void) { return 0; }\n",
    },
    work: ["mkdir build && cd build && cmake ..", "cmake --build build", "ctest --test-dir build"],
  },
  tsx: {
    files: { ".gitignore": "node_modules\n", "package.json": packageJson({}), "a.ts": "const n: number = 0;\n" },
    install: "npm install --save-dev tsx@4",
    work: ["npx tsx a.ts"],
  },
  "a Python pool": { files: { "pool.py": POOL }, work: ["python3 pool.py"] },
  Playwright: {
    files: {
      ".gitignore": "node_modules\n",
      "package.json": packageJson({ dependencies: { "playwright-core": "1", vite: "7" } }),
      "index.html": "<h1>Served</h1>",
      "browse.mjs": BROWSE,
    },
    install: "npm install",
    work: [
      "npx vite --port 47391 --strictPort > /tmp/vite.log 2>&1 &",
      "curl -s --retry 60 --retry-delay 1 --retry-connrefused http://localhost:47391/",
      'node browse.mjs "$(command -v chromium)" http://localhost:47391/',
    ],
  },
};
