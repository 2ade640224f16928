import { readFileSync, statSync } from 'node:fs';
import { describe, expect } from 'vitest';
import { runProcess } from '../../rig/process.ts';
import { test } from '../../rig/test.ts';
import { until } from '../../rig/until.ts';

const MANIFEST = `[package]
name = "reader"
edition = "2021"
[dependencies]
v1 = { package = "clock-bound-client", version = "=1.0.0" }
v2 = { package = "clock-bound-client", version = "=2.0.3" }
`;
/** It reads both segments without a rest, and prints each status and width that is new. An error ends it. */
const READER = `fn main() {
    let folder = std::env::args().nth(1).unwrap();
    let mut one = v1::ClockBoundClient::new_with_path(&format!("{folder}/shm")).unwrap();
    let mut two = v2::ClockBoundClient::new_with_path(&format!("{folder}/shm0")).unwrap();
    let mut last = String::new();
    loop {
        let (a, b) = (one.now().unwrap(), two.now().unwrap());
        let widths = ((a.latest - a.earliest).tv_sec(), (b.latest - b.earliest).tv_sec());
        let line = format!("{:?} {:?} {:?}", a.clock_status, b.clock_status, widths);
        if line != last {
            println!("{line}");
        }
        last = line;
    }
}`;

function segments(folder) {
  const read = (file, statusAt) => {
    const bytes = readFileSync(`${folder}/${file}`);
    const [asOfMs, voidMs] = [16, 32].map(
      (at) => Number(bytes.readBigInt64LE(at)) * 1e3 + bytes.readUInt32LE(at + 8) / 1e6,
    );
    return {
      header: bytes.toString('hex', 0, 14),
      generation: bytes.readUInt16LE(14),
      validForMs: Math.round(voidMs - asOfMs),
      boundMs: Number(bytes.readBigInt64LE(48)) / 1e6,
      status: bytes.readUInt32LE(statusAt),
    };
  };
  return [read('shm', 64), read('shm0', 68)];
}

describe.concurrent("ClockBound's segments", () => {
  test('follow the verdict, can be read by all, and go on in the same files after a restart', async ({ rig }) => {
    const [folder, clock] = [rig.path('clockbound'), rig.fakeClock()];
    const { agent, startAnother } = await rig.host({ flags: ['--clockbound-dir', folder], env: clock.env });
    const untilAll = (fits) =>
      until(
        () => segments(folder),
        (both) => both.every((one) => one.generation % 2 === 0 && fits(one)),
      );
    expect(await untilAll(({ status, boundMs }) => status === 1 && boundMs > 0 && boundMs < 1000)).toMatchObject([
      { header: '4e5a4d4100024243480000000100', validForMs: 30_020 },
      { header: '4e5a4d4100024243500000000200', validForMs: 30_020 },
    ]);
    const { ino, mode } = statSync(`${folder}/shm`);
    expect([mode & 0o777, statSync(folder).mode & 0o777]).toEqual([0o644, 0o755]);
    await agent.stop();
    const [{ generation }] = segments(folder);
    clock.step(-30_000);
    await startAnother();
    await untilAll((one) => one.status === 0 && one.generation > generation);
    expect(statSync(`${folder}/shm`).ino).toBe(ino);
  });

  test("leave another program's file alone, and the agent says why", async ({ rig }) => {
    const file = rig.file('taken/shm', 'the data of another program');
    const agent = await rig.agent(['--clockbound-dir', `${rig.folder}/taken`]);
    expect((await agent.get('/livez')).body.problems).toContainEqual({
      collector: 'clockbound',
      message: `cannot write ClockBound's segments: ${file} is no ClockBound segment`,
    });
    expect(readFileSync(file, 'utf8')).toBe('the data of another program');
  });

  test.runIf(process.env.CLOCKBOUND_CRATES)('are read by the stock clients', { timeout: 900_000 }, async ({ rig }) => {
    const [manifest, folder] = [rig.file('reader/Cargo.toml', MANIFEST), rig.path('clockbound')];
    rig.file('reader/src/main.rs', READER);
    expect(await runProcess('cargo', ['build', '--quiet', '--manifest-path', manifest])).toMatchObject({ status: 0 });
    const { agent, servers, startAnother } = await rig.host({ flags: ['--clockbound-dir', folder] });
    await agent.untilState('ok');
    const reader = rig.start(`${rig.folder}/reader/target/debug/reader`, [folder]);
    const untilRead = (pattern) => until(() => pattern.test(reader.stdout.trimEnd().split('\n').at(-1)));
    await untilRead(/^Synchronized Synchronized \(0, 0\)/);
    await agent.stop();
    await untilRead(/^FreeRunning FreeRunning/);
    await startAnother();
    await untilRead(/^Synchronized Synchronized/);
    expect(reader.stdout).not.toContain('Unknown');
    servers[0].offsetMs = 5000;
    await untilRead(/^Unknown Unknown \(1\d, 1\d\)/);
    expect([reader.child.exitCode, reader.stderr]).toEqual([null, '']);
  });
});
