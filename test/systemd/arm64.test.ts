// By: npm run test:arm64. The agent from the arm64 .deb, under qemu-user, with Debian's arm64 libraries.
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { expect } from 'vitest';
import { stageSystem } from '../../packaging/image/system.ts';
import { NODE_VERSION } from '../../packaging/node.ts';
import { downloadDebs, findProgram } from '../../scripts/programs.ts';
import { startAgent } from '../rig/agent.ts';
import { ROOT } from '../rig/root.ts';
import { test } from '../rig/test.ts';

const run = (program, ...args) => execFileSync(program, args, { cwd: ROOT, encoding: 'utf8', maxBuffer: 1 << 26 });

test.runIf(process.env.ARM64)(
  'the arm64 packages say so, and their agent follows chronyd and sees a step',
  { timeout: 900_000 },
  async ({ rig }) => {
    const built = run('node_modules/.bin/tsx', 'packaging/build.ts', '--arch', 'arm64', '--out', rig.folder);
    const [deb, rpm, tarball] = built.split('\n');
    expect([
      run(rig.program('dpkg-deb'), '--field', deb, 'Architecture'),
      run(rig.program('rpm'), '--dbpath', rig.path('db'), '-qp', '--qf', '%{ARCH}', rpm),
      run('tar', '-xzOf', tarball, '--wildcards', '*/needs'),
    ]).toEqual(['arm64\n', 'aarch64', 'aarch64, glibc 2.28 and libstdc++\n']);

    const [system, root] = [rig.path('system'), rig.path('root')];
    stageSystem(system, 'arm64');
    downloadDebs(['libfaketime'], 'arm64', rig.folder);
    run('sh', '-c', 'for deb in "$0"/*.deb; do dpkg-deb -x "$deb" "$1"; done', rig.folder, root);
    const chronyd = await rig.chronyd({ servers: await rig.servers(3) });
    const clock = rig.fakeClock();
    const { LD_PRELOAD: _, ...env } = clock.env;
    const app = join(root, 'usr/lib/clockwarden');
    const command = [
      ...[findProgram('qemu-aarch64-static'), '-L', system],
      ...['-E', `LD_PRELOAD=${root}/usr/lib/aarch64-linux-gnu/faketime/libfaketime.so.1`],
      ...[join(app, 'node'), join(app, 'dist/agent/cli/main.js'), 'agent'],
      ...(await rig.isolation(...chronyd.flags, '--chrony-transport', 'udp', '--native', 'auto')),
    ];
    const agent = await startAgent(command, { env }, (handle) => rig.defer(handle.stop));

    expect(await agent.untilState('ok')).toMatchObject({ status: 200, evidence: 'chrony' });
    expect(await agent.metrics()).toMatchObject({ 'clockwarden_collector_up{collector="kernel"}': 1 });
    expect((await agent.get('/metrics')).text).toContain(`node_version="${NODE_VERSION}"`);
    clock.step(-30_000);
    expect(await agent.health()).toMatchObject({
      status: 503,
      state: 'settling',
      lastStep: { sizeMs: expect.closeTo(-30_000, -2) },
    });
    expect([await agent.stop(), agent.stderr]).toEqual([0, '']);
  },
);
