// The image's lower layer: the libraries that Node needs, and a shell for `run`.
import { execFileSync } from 'node:child_process';
import { chmodSync, copyFileSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { downloadDebs } from '../../scripts/programs.ts';
import { writeFiles } from '../../scripts/write-files.ts';
import { ARCHITECTURES, type Architecture } from '../architectures.ts';

/** Node 26 needs libatomic. */
const PACKAGES = ['libc6', 'busybox', 'libgcc-s1', 'libstdc++6', 'libatomic1'];
const COMMANDS = ['sh', 'cat', 'chmod', 'chown', 'cp', 'grep', 'ls', 'mkdir', 'sleep', 'uname'];

export function stageSystem(root: string, architecture: Architecture): void {
  for (const name of ['bin', 'lib', 'lib64']) {
    mkdirSync(join(root, 'usr', name), { recursive: true });
    symlinkSync(`usr/${name}`, join(root, name));
  }
  const debs = `${root}-debs`;
  mkdirSync(debs);
  downloadDebs(PACKAGES, architecture, debs);
  // The licence of GCC's libraries is in a package that is named for their version.
  downloadDebs([`gcc-${/libgcc-s1_(\d+)/.exec(readdirSync(debs).join())?.[1]}-base`], architecture, debs);
  for (const deb of readdirSync(debs)) {
    const read = (flag: string) => execFileSync('dpkg-deb', [flag, join(debs, deb)], { maxBuffer: 1 << 28 });
    execFileSync('tar', ['-x', '--keep-directory-symlink', '--no-same-owner', '-C', root], {
      input: read('--fsys-tarfile'),
    });
    // Where scanners for known flaws look, in an image with no dpkg.
    writeFiles(root, { [`var/lib/dpkg/status.d/${deb.split('_')[0]}`]: read('--field').toString() });
  }
  rmSync(join(root, `usr/lib/${ARCHITECTURES[architecture].machine}-linux-gnu/gconv`), { recursive: true });
  for (const name of COMMANDS) symlinkSync('busybox', join(root, 'usr/bin', name));

  copyFileSync('/etc/os-release', join(root, 'etc/os-release'));
  writeFiles(root, {
    'etc/passwd': 'root:x:0:0::/:/bin/sh\nnobody:x:65534:65534::/:/bin/sh\n',
    'etc/group': 'root:x:0:\nnogroup:x:65534:\n',
  });
  // The chart mounts the node's /etc there. A hostPath of the config itself would have to be on every node.
  for (const name of ['chrony', 'chrony.conf', 'chrony.d']) symlinkSync(`/node/etc/${name}`, join(root, 'etc', name));
  copyFileSync(join(import.meta.dirname, 'copy.sh'), join(root, 'usr/bin/clockwarden-copy'));
  chmodSync(join(root, 'usr/bin/clockwarden-copy'), 0o755);
  // Open to all, so that the agent also starts with no volume, as any user.
  for (const folder of ['tmp', 'var/lib/clockwarden']) {
    mkdirSync(join(root, folder));
    chmodSync(join(root, folder), 0o1777);
  }
}
