import { expect } from 'vitest';
import { runProcess } from '../../rig/process.ts';
import { ROOT } from '../../rig/root.ts';
import { drive } from '../../spec/driver.ts';

export async function output(program, args, options = {}) {
  const { status, stdout, stderr } = await runProcess(program, args, options);
  expect(status, stdout + stderr).toBe(0);
  return stdout;
}

/** The package's tests, which are its drivers too, with the race detector and the SQL drivers. */
export async function buildGoTests(rig) {
  const [binary, here, cwd] = [rig.path('tests'), `${ROOT}test/clients/go`, `${ROOT}clients/go`];
  const overlay = JSON.stringify({ Replace: { [`${cwd}/drivers_test.go`]: `${here}/drivers_test.go` } });
  const flags = [`-modfile=${here}/go.mod`, `-overlay=${rig.file('overlay.json', overlay)}`, '-vet=off', '-ldflags=-w'];
  await output('go', ['test', '-race', ...flags, '-c', '-o', binary], { cwd });
  return binary;
}

export function sqlEnv(url, postgresDriver = 'pgx') {
  const { protocol, username, password, host, pathname } = new URL(url);
  return protocol === 'mysql:'
    ? { SQL_DRIVER: 'mysql', SQL_DSN: `${username}:${password}@tcp(${host})${pathname}` }
    : { SQL_DRIVER: postgresDriver, SQL_DSN: `${url}?sslmode=disable` };
}

/** It obeys the lines of clients/go/jobs_driver_test.go. `clock` is `guard` or `store`. */
export async function startGoJobs(rig, binary, url, clock = 'guard') {
  const go = drive(rig.start(binary, ['jobs'], { env: { ...sqlEnv(url), GORACE: 'halt_on_error=1' } }));
  expect(await go.ask('open', clock)).toBe('done');
  return go;
}
