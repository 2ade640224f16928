// What needs the network, which the tests do not have; and the images, unpacked by skopeo and umoci.
import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OWN_ARCHITECTURE } from '../../packaging/architectures.ts';
import { downloadDebs, findProgram, KUBERNETES_PROGRAMS, TEST_PROGRAMS } from '../../scripts/programs.ts';

const { KUBERNETES_WORK: work, IMAGE } = process.env;
const run = (program, ...args) => execFileSync(program, args, { cwd: work, stdio: ['ignore', 'ignore', 'inherit'] });
for (const name of [...TEST_PROGRAMS, ...KUBERNETES_PROGRAMS]) findProgram(name);

for (const architecture of ['amd64', 'arm64']) {
  const flags = ['--insecure-policy', `--override-arch=${architecture}`];
  run(findProgram('skopeo'), ...flags, 'copy', `oci-archive:${IMAGE}`, `oci:layout:${architecture}`);
  run(findProgram('umoci'), 'unpack', '--image', `layout:${architecture}`, architecture);
}

// An application's image with a shell, and no libc at all.
downloadDebs(['busybox-static'], OWN_ARCHITECTURE, work);
const app = join(work, 'app/rootfs');
mkdirSync(join(app, 'opt/app'), { recursive: true });
run(
  'sh',
  '-c',
  `dpkg-deb -x busybox-static*.deb static && mkdir app/rootfs/bin && cp $(find static -type f -path '*/bin/busybox') app/rootfs/bin`,
);
symlinkSync('busybox', join(app, 'bin/sh'));
writeFileSync(join(app, 'opt/app/settle'), '#!/bin/sh\necho "settled $CLOCKWARDEN_SLOT"\n', { mode: 0o755 });
