import type { Messages } from './row.ts';

export const KERNEL_MESSAGES: Messages = {
  kernel: [
    [/^PM: (?:suspend|hibernation:? ?\w*) entry/, { kind: 'sleep' }],
    [/^PM: (?:suspend|hibernation:? ?\w*) exit/, { kind: 'resume' }],
    [/^tsc: Marking TSC unstable|^Clocksource \S+ unstable \(/, { kind: 'clocksource' }],
  ],
};
