import { test as base, inject } from 'vitest';
import { createRig } from './rig.ts';

export const test = base.extend({
  async rig({ skip }, use) {
    const rig = createRig((name) => inject('programs')[name] ?? skip(`${name} is missing`));
    await use(rig);
    await rig.close();
  },
});
