import { expect } from 'vitest';
import { ROOT } from '../../rig/root.ts';
import { readyPython } from './setup.ts';

/** A wall clock for a Python process. */
export function fakeClock(rig) {
  const { step, env } = rig.fakeClock();
  return { step, env: { ...env, PYTHONPATH: `${ROOT}test/clients/python/faketime` } };
}

export async function expectPytestToPass(rig, files, env = {}) {
  const args = [
    '-m',
    'pytest',
    '-q',
    '--tb=short',
    '-p',
    'no:cacheprovider',
    ...files.map((file) => `test/clients/python/${file}`),
  ];
  const pytest = rig.start(readyPython(), args, { cwd: ROOT, env: { PATH: process.env.PATH, ...env } });
  expect(await pytest.exited, pytest.stdout + pytest.stderr).toBe(0);
}
