import { afterAll, beforeAll, describe, expect } from 'vitest';
import { createRig } from '../../rig/rig.ts';
import { ROOT } from '../../rig/root.ts';
import { test } from '../../rig/test.ts';
import { drive } from '../../spec/driver.ts';
import { guardContract } from '../../spec/guard-contract.ts';
import { codeIn, expectTlsToWork } from '../guard-extras.ts';
import { output } from './build.ts';

const shared = createRig(null);
/** The package's tests, which are its driver too. */
const BINARY = shared.path('tests');

beforeAll(() => output('go', ['test', '-race', '-c', '-o', BINARY], { cwd: `${ROOT}clients/go` }), 300_000);
afterAll(shared.close);

const start = (rig, env) => drive(rig.start(BINARY, ['drive'], { env: { ...env, GORACE: 'halt_on_error=1' } }));

guardContract('Go', start, { obeysFaketime: false });

describe.concurrent('the Go package', () => {
  test('passes its own tests', async () =>
    expect(await output(BINARY, [], { cwd: `${ROOT}clients/go` })).toBe('PASS\n'));

  test('uses TLS, the token and its own limit', ({ rig }) => expectTlsToWork(rig, start(rig, {})));

  test('installs with no download, and the code for guards in docs/go.md works', async ({ rig }) => {
    const [first, testing] = codeIn('go.md', 'go').slice(-2);
    const imports = 'import ("clockwarden"; "context"; "fmt"; "log"; "time")';
    rig.file(
      'app/main.go',
      `package main\n${imports}\nfunc main() { ctx := context.Background()\n{${first}}\n${testing}}`,
    );
    const { agent } = await rig.host();
    const env = { ...process.env, CHECKOUT: ROOT, CLOCKWARDEN_URL: agent.url, GOPROXY: 'off' };
    // With -race, the standard library is compiled already.
    const script = `${codeIn('go.md', 'sh')[0].split('go mod tidy')[0]}go mod vendor\ngo run -race .`;
    expect(await output('sh', ['-ec', script], { cwd: `${rig.folder}/app`, env })).toMatch(
      /^starting at \d{4}-.*\nthe clock is not safe \(settling\).*\nthe clock is safe \(ok\)\n$/,
    );
  });
});
