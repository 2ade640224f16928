// The one module that loads native code.
import { Fault } from '../../base/fault.ts';

/** The constants and layouts of its callers hold on these, which are all 64-bit. */
const ARCHITECTURES = ['x64', 'arm64', 'riscv64', 'loong64'];
export const O_NONBLOCK = 0o4000;
export const O_CLOEXEC = 0o2000000;

export async function loadLibc() {
  if (process.platform !== 'linux' || !ARCHITECTURES.includes(process.arch)) {
    throw new Fault('unavailable', `the kernel probe does not support ${process.platform} on ${process.arch}`);
  }
  const { default: koffi } = await import('koffi');
  try {
    return { koffi, libc: koffi.load('libc.so.6') };
  } catch {
    // musl has no file of that name, and its symbols are in the process already.
    return { koffi, libc: koffi.load(null) };
  }
}
