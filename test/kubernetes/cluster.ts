// The real control plane and kube-proxy, with two nodes: this network namespace, and another.
import { execFileSync } from 'node:child_process';
import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { dirname } from 'node:path';
import { findProgram } from '../../scripts/programs.ts';
import { runProcess } from '../rig/process.ts';
import { until } from '../rig/until.ts';

export const ip = (line) => execFileSync('ip', line.split(' '), { encoding: 'utf8' });
export const NODES = {
  a: { name: 'a', address: '10.77.0.1', pods: '10.77.1' },
  b: { name: 'b', address: '10.77.0.2', pods: '10.77.2' },
};
const { a, b } = NODES;
const CONTROLLERS = 'daemonset,endpointslice,job,serviceaccount,garbagecollector,resourcequota';
/** As on GKE: a pod may have a system class only in a namespace that has a quota for it. */
const ADMISSION = {
  ...{ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'AdmissionConfiguration' },
  plugins: [
    {
      name: 'ResourceQuota',
      configuration: {
        ...{ apiVersion: 'apiserver.config.k8s.io/v1', kind: 'ResourceQuotaConfiguration' },
        limitedResources: [
          {
            resource: 'pods',
            matchScopes: [
              {
                scopeName: 'PriorityClass',
                operator: 'In',
                values: ['system-node-critical', 'system-cluster-critical'],
              },
            ],
          },
        ],
      },
    },
  ],
};

function connectNodes() {
  if (ip('-o route show table all').includes('default')) throw new Error('run this by: npm run test:kubernetes');
  ip(`netns attach a ${process.pid}`);
  ip('netns add b');
  ip('link add wire type veth peer name wire netns b');
  for (const [node, other] of [
    [a, b],
    [b, a],
  ]) {
    for (const line of [
      `address add ${node.address}/24 dev wire`,
      'link set lo up',
      'link set wire up',
      `route add ${other.pods}.0/24 via ${other.address}`,
    ])
      ip(`-n ${node.name} ${line}`);
    // Where the Services' addresses are.
    ip(`-n ${node.name} route add 10.78.0.0/24 dev wire`);
    ip(`netns exec ${node.name} sysctl -qw net.ipv4.ip_forward=1`);
  }
}

export async function startCluster(rig) {
  connectNodes();
  const [token, server] = [randomUUID(), `https://${a.address}:6443`];
  const config = rig.file(
    'kubeconfig',
    JSON.stringify({
      ...{ apiVersion: 'v1', kind: 'Config', 'current-context': 'test' },
      clusters: [{ name: 'test', cluster: { server, 'insecure-skip-tls-verify': true } }],
      users: [{ name: 'test', user: { token } }],
      contexts: [{ name: 'test', context: { cluster: 'test', user: 'test' } }],
    }),
    { mode: 0o600 },
  );
  const env = { PATH: `${process.env.PATH}:${dirname(findProgram('nft'))}`, HOME: rig.folder, KUBECONFIG: config };
  const command = (program) => async (args, input?) => {
    const words = typeof args === 'string' ? args.split(' ') : args;
    const { status, stdout, stderr } = await runProcess(program, words, { env, input: input && JSON.stringify(input) });
    if (status !== 0) throw new Error(`${program} ${words.join(' ')}: ${stderr}`);
    return stdout;
  };
  const [kubectl, helm] = [command('kubectl'), command('helm')];

  const key = rig.file(
    'accounts.pem',
    generateKeyPairSync('ec', { namedCurve: 'P-256' }).privateKey.export({ type: 'sec1', format: 'pem' }),
  );
  rig.start('etcd', [`--data-dir=${rig.path('etcd')}`, '--unsafe-no-fsync']);
  rig.start('kube-apiserver', [
    ...['--etcd-servers=http://127.0.0.1:2379', `--bind-address=${a.address}`, `--advertise-address=${a.address}`],
    ...[
      `--cert-dir=${rig.path('certs')}`,
      `--token-auth-file=${rig.file('tokens', `${token},test,test,system:masters`)}`,
    ],
    ...[
      `--service-account-key-file=${key}`,
      `--service-account-signing-key-file=${key}`,
      `--service-account-issuer=${server}`,
    ],
    ...['--service-cluster-ip-range=10.78.0.0/24', '--disable-admission-plugins=TaintNodesByCondition'],
    `--admission-control-config-file=${rig.file('admission.json', JSON.stringify(ADMISSION))}`,
  ]);
  await until(() => kubectl('get --raw /readyz'), undefined, { timeoutMs: 240_000, everyMs: 1000 });
  const common = [`--kubeconfig=${config}`, '--leader-elect=false', '--secure-port=0'];
  rig.start('kube-controller-manager', [...common, `--controllers=${CONTROLLERS}`]);
  rig.start('kube-scheduler', common);

  const apply = (object, flags = '') => kubectl(`apply --server-side ${flags}-f -`, object);
  for (const { name, address } of [a, b]) {
    await kubectl('create -f -', {
      ...{ apiVersion: 'v1', kind: 'Node', metadata: { name, labels: { 'kubernetes.io/os': 'linux', name } } },
      spec: { taints: name === 'b' ? [{ key: 'dedicated', effect: 'NoSchedule' }] : [] },
      status: { allocatable: { cpu: '2', memory: '4Gi', pods: '50' }, addresses: [{ type: 'InternalIP', address }] },
    });
    // With 0, it leaves alone the size of the conntrack table, which is the whole machine's.
    const flags = [
      '--proxy-mode=nftables',
      `--hostname-override=${name}`,
      '--conntrack-max-per-core=0',
      '--oom-score-adj=0',
    ];
    rig.start('ip', ['netns', 'exec', name, 'kube-proxy', `--kubeconfig=${config}`, ...flags], { env });
  }

  const get = async (what) => JSON.parse(await kubectl(`get ${what} -o json`));
  async function namespace(name, level) {
    await apply({
      apiVersion: 'v1',
      kind: 'Namespace',
      metadata: { name, labels: { 'pod-security.kubernetes.io/enforce': level } },
    });
    await until(() => get(`-n ${name} serviceaccount default`), undefined, { everyMs: 500 });
  }
  return { kubectl, helm, apply, get, namespace };
}
