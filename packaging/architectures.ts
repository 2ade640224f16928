/** By Debian's name, which images use too: Node's name, the kernel's, and the number in an ELF header. */
export const ARCHITECTURES = {
  amd64: { node: 'x64', machine: 'x86_64', elf: 62 },
  arm64: { node: 'arm64', machine: 'aarch64', elf: 183 },
} as const;

export type Architecture = keyof typeof ARCHITECTURES;
export const ALL_ARCHITECTURES = Object.keys(ARCHITECTURES) as Architecture[];
export const OWN_ARCHITECTURE: Architecture = process.arch === 'arm64' ? 'arm64' : 'amd64';
