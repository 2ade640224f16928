// Finds the real programs that the tests run: on PATH, or else unpacked from Debian's packages into a cache.
// Nothing is installed, so no time daemon is ever started on the developer's clock.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { homedir, machine } from 'node:os';
import { join } from 'node:path';

const CACHE = join(process.env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'clockwarden', 'programs');
const LIB = `usr/lib/${machine()}-linux-gnu`;

/** By name: its package, and where that puts it. */
const PROGRAMS = {
  chronyd: ['chrony', 'usr/sbin'],
  chronyc: ['chrony', 'usr/bin'],
  journalctl: ['systemd', 'bin', 'usr/bin'],
  'systemd-journal-remote': ['systemd-journal-remote', 'lib/systemd', 'usr/lib/systemd'],
  'libfaketime.so.1': ['libfaketime', `${LIB}/faketime`],
  promtool: ['prometheus', 'usr/bin'],
  openssl: ['openssl', 'usr/bin'],
};

const run = (program, args, cwd = CACHE) => execFileSync(program, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
const firstIn = (folders, name) => folders.map((folder) => join(folder, name)).find((path) => existsSync(path));

let aptOptions: string[] | undefined;

/** With package lists of its own, apt needs no root. */
function apt(args, cwd?) {
  if (!aptOptions) {
    mkdirSync(join(CACHE, 'lists/partial'), { recursive: true });
    const settings = [`Dir::State::Lists=${CACHE}/lists`, `Dir::Cache=${CACHE}/apt`, 'Debug::NoLocking=1'];
    aptOptions = [...settings, 'APT::Sandbox::User=root', 'Acquire::Retries=3'].flatMap((setting) => ['-o', setting]);
    mkdirSync(join(CACHE, 'apt/archives/partial'), { recursive: true });
    try {
      run('apt-get', [...aptOptions, 'update']);
    } catch {
      // One repository that is out of reach fails the update, while the others' lists are still good.
    }
  }
  return run('apt-get', [...aptOptions, ...args], cwd);
}

function unpack(pkg) {
  const root = join(CACHE, pkg);
  if (existsSync(root)) return root;
  console.log(`Unpacking Debian's ${pkg} into ${root}`);
  const work = mkdtempSync(`${root}-`);
  try {
    const plan = apt(['install', '--simulate', '--no-install-recommends', pkg]);
    const libraries = [...plan.matchAll(/^Inst (lib(?!js|c6|c-)\S+)/gm)].map((match) => match[1]);
    apt(['download', ...new Set([pkg, ...libraries])], work);
    for (const deb of readdirSync(work)) run('dpkg-deb', ['-x', deb, 'root'], work);
    renameSync(join(work, 'root'), root);
  } finally {
    rmSync(work, { recursive: true, force: true });
  }
  return root;
}

function locate(name, [pkg, ...folders]) {
  const installed = firstIn([...process.env.PATH.split(':'), ...folders.map((folder) => `/${folder}`)], name);
  if (installed) return installed;
  const root = unpack(pkg);
  const unpacked = firstIn(
    folders.map((folder) => join(root, folder)),
    name,
  );
  if (!unpacked) throw new Error(`the package has no ${name}`);
  if (name.includes('.so')) return unpacked;
  const libraries = [LIB, `${LIB}/systemd`, LIB.replace('usr/', '')].map((folder) => join(root, folder)).join(':');
  const wrapper = join(CACHE, 'bin', name);
  const script = `#!/bin/sh\nLD_LIBRARY_PATH='${libraries}' exec '${unpacked}' "$@"\n`;
  writeFileSync(`${wrapper}.${process.pid}`, script, { mode: 0o755 });
  renameSync(`${wrapper}.${process.pid}`, wrapper);
  return wrapper;
}

export function findPrograms() {
  mkdirSync(join(CACHE, 'bin'), { recursive: true });
  const found = {};
  for (const [name, source] of Object.entries(PROGRAMS)) {
    try {
      found[name] = locate(name, source);
    } catch (error) {
      const message = `${name} is not on PATH, and Debian's ${source[0]} could not be unpacked: ${error.message}`;
      if (process.env.CI) throw new Error(message);
      console.warn(`${message}\nThe tests that need it will not run.`);
    }
  }
  return found;
}

export default function setup(project) {
  project.provide('programs', findPrograms());
}
