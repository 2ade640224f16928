import { ROOT } from '../../rig/root.ts';
import { test } from '../../rig/test.ts';
import { drive } from '../../spec/driver.ts';
import { guardContract } from '../../spec/guard-contract.ts';
import { expectTlsToWork } from '../guard-extras.ts';
import { expectPytestToPass } from './pytest.ts';
import { readyPython } from './setup.ts';

const start = (rig, env) => drive(rig.start(readyPython(), [`${ROOT}test/clients/python/driver.py`], { env }));

guardContract('Python', start);

test('the Python guard and the slot helpers pass their own tests', ({ rig }) =>
  expectPytestToPass(rig, ['test_guard.py', 'test_slots.py']));

test('the Python guard uses TLS, the token and its own limit', ({ rig }) => expectTlsToWork(rig, start(rig, {})));
