// Imported before all else, to keep the resident agent small.
import { setFlagsFromString } from 'node:v8';

// V8 would grow its young generation to 16 MiB or more. The usual flag, --max-semi-space-size, cannot be set from within.
setFlagsFromString('--semi-space-growth-factor=1');
// So small a space is collected in less time than it takes to wake other threads for it, or to schedule a task.
setFlagsFromString('--no-parallel-scavenge');
setFlagsFromString('--no-minor-gc-task');
// The middle compiler keeps 1 MiB of code for what is merely warm. What is hot is still optimised.
setFlagsFromString('--no-sparkplug');
// V8 lets the old generation grow to four times what is alive before it collects, and a flood leaves that much garbage.
setFlagsFromString('--heap-growing-percent=25');
