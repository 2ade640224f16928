// Builds the command. Loading hundreds of modules one by one would double the time that `run` takes to start, and
// leave a fifth more memory in the agent. It is CommonJS, because Node's loader for ES modules costs both too.
import { chmodSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { type BuildOptions, build, type Plugin } from 'esbuild';

const OUT = 'dist/agent/cli';
/** fastify loads these for schemas and for inject(), and we use neither. */
const UNUSED = ['@fastify/ajv-compiler', '@fastify/fast-json-stringify-compiler', 'light-my-request'];

/** Each has a bundle of its own, since Node parses all of a bundle at the start, and keeps its text in memory. */
const LEAN_COMMANDS = ['agent', 'run'];

const only = (command: string): Plugin => ({
  name: `only ${command}`,
  setup: ({ onResolve }) =>
    onResolve({ filter: /^\.\// }, ({ kind, importer, path }) => {
      const isCommand = kind === 'dynamic-import' && dirname(importer) === resolve('cli');
      return isCommand && path !== `./${command}.ts` ? { external: true } : null;
    }),
});

const options = {
  bundle: true,
  platform: 'node',
  target: 'es2023',
  outdir: OUT,
  // koffi is native, and few commands need the stores' drivers or yaml.
  external: ['koffi', 'ioredis', 'pg', 'mysql2', 'yaml', ...UNUSED],
  supported: { 'dynamic-import': false },
  define: { 'import.meta.dirname': '__dirname' },
  minifyWhitespace: true,
  minifySyntax: true,
  // Names stay, and lines stay short, so that a stack trace can be read.
  lineLimit: 200,
  legalComments: 'none',
  metafile: true,
} satisfies BuildOptions;

const [{ metafile }] = await Promise.all([
  build({ ...options, entryPoints: { commands: 'cli/main.ts', 'print-facts': 'agent/evidence/host/print-facts.ts' } }),
  ...LEAN_COMMANDS.map((name) => build({ ...options, entryPoints: { [name]: 'cli/main.ts' }, plugins: [only(name)] })),
]);
const choice = `${JSON.stringify(LEAN_COMMANDS)}.includes(process.argv[2]) ? process.argv[2] : "commands"`;
writeFileSync(join(OUT, 'main.js'), `#!/usr/bin/env node\nrequire("./" + (${choice}) + ".js");\n`);

function noticeOf(folder: string): string {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
  return `${name} ${version} (${license})\n\n${file ? readFileSync(join(folder, file), 'utf8').trim() : ''}\n`;
}

const inputs = Object.keys(metafile.inputs);
const folders = new Set(inputs.flatMap((input) => /.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
writeFileSync(join(OUT, 'NOTICES.txt'), [...folders].sort().map(noticeOf).join('\n----------\n\n'));
writeFileSync(join(OUT, 'package.json'), '{ "type": "commonjs" }\n');
chmodSync(join(OUT, 'main.js'), 0o755);
