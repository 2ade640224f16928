// Stands in for the kubelet, which would change settings of the whole machine: runs a Pod of the API server in runc.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { chmodSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { OWN_ARCHITECTURE } from '../../packaging/architectures.ts';
import { findProgram } from '../../scripts/programs.ts';
import { runProcess } from '../rig/process.ts';
import { until } from '../rig/until.ts';
import { ip, NODES } from './cluster.ts';

const work = (...names) => join(process.env.KUBERNETES_WORK, ...names);
const readJson = (path) => JSON.parse(readFileSync(path, 'utf8'));

/** CRI-O's and Podman's default profile, as it is for a container with no capability that it asks about. */
function defaultSeccomp() {
  const { defaultAction, defaultErrnoRet, syscalls } = readJson(findProgram('seccomp.json'));
  const applies = ({ includes }) => !includes.caps && (includes.arches?.includes(OWN_ARCHITECTURE) ?? true);
  return { defaultAction, defaultErrnoRet, syscalls: syscalls.filter(applies) };
}

export function createKubelet(rig, { get, kubectl }) {
  const [runc, state] = [findProgram('runc'), `--root=${rig.path('runc')}`];
  const onNode = (node, path) => join(rig.folder, `node-${node.name}`, path);
  const secretOf = async (namespace, name) =>
    Object.entries((await get(`-n ${namespace} secret ${name}`)).data).map(([key, value]) => [key, atob(value)]);
  let pods = 0;

  function addNetwork(node) {
    const [name, gateway, address] = [`pod${++pods}`, `${node.pods}.${pods * 4 + 1}`, `${node.pods}.${pods * 4 + 2}`];
    ip(`netns add ${name}`);
    ip(`-n ${node.name} link add ${name} up type veth peer name eth0 netns ${name}`);
    ip(`-n ${node.name} address add ${gateway}/30 dev ${name}`);
    for (const line of [
      `address add ${address}/30 dev eth0`,
      'link set eth0 up',
      `route add 10.76.0.0/14 via ${gateway}`,
    ])
      ip(`-n ${name} ${line}`);
    return { name, address };
  }

  /** Runs the init containers, and starts the first of the others. */
  async function start({ metadata: { name, namespace }, spec }) {
    const node = NODES[spec.nodeName];
    const network = spec.hostNetwork ? node : addNetwork(node);
    const folder = rig.path('pod');
    const sourceOf = ({ name, hostPath }) => (hostPath ? onNode(node, hostPath.path) : join(folder, name));
    for (const volume of spec.volumes) {
      if (!volume.hostPath || volume.hostPath.type === 'DirectoryOrCreate')
        mkdirSync(sourceOf(volume), { recursive: true });
      if (volume.emptyDir) chmodSync(sourceOf(volume), 0o777);
    }
    async function syncSecrets() {
      for (const volume of spec.volumes.filter(({ secret }) => secret)) {
        for (const [key, text] of await secretOf(namespace, volume.secret.secretName)) {
          writeFileSync(join(folder, 'next'), text, { mode: volume.secret.defaultMode });
          renameSync(join(folder, 'next'), join(sourceOf(volume), key));
        }
      }
    }
    await syncSecrets();
    // In place of the cluster's DNS.
    const services = (await get('services -A')).items.map(
      ({ metadata, spec }) => `${spec.clusterIP} ${metadata.name}.${metadata.namespace}.svc\n`,
    );
    const hosts = rig.file(`hosts-${randomUUID()}`, services.join(''));

    async function run(container) {
      const security = { ...spec.securityContext, ...container.securityContext };
      const isOurs = container.image.includes('/clockwarden:');
      const config = readJson(work(OWN_ARCHITECTURE, 'config.json'));
      const env = {};
      for (const { name, value, valueFrom: { secretKeyRef, fieldRef } = {} } of container.env ?? []) {
        if (secretKeyRef) env[name] = new Map(await secretOf(namespace, secretKeyRef.name)).get(secretKeyRef.key);
        else env[name] = fieldRef ? { 'status.podIP': network.address }[fieldRef.fieldPath] : value;
      }
      const words = [...(container.command ?? config.process.args.slice(0, 1)), ...(container.args ?? [])];
      const capabilities = (security.capabilities.add ?? []).map((name) => `CAP_${name}`);
      if (capabilities.some((name) => name !== 'CAP_CHOWN'))
        throw new Error(`no container here may have ${capabilities}`);
      config.process = {
        args: words.map((word) => word.replace(/\$\((\w+)\)/g, (_, name) => env[name])),
        env: [...(isOurs ? config.process.env : ['PATH=/bin']), ...Object.entries(env).map((pair) => pair.join('='))],
        cwd: '/',
        user: { uid: security.runAsUser, gid: security.runAsGroup ?? 0 },
        noNewPrivileges: !security.allowPrivilegeEscalation,
        capabilities: { bounding: capabilities, effective: capabilities, permitted: capabilities },
      };
      config.root = {
        path: work(isOurs ? OWN_ARCHITECTURE : 'app', 'rootfs'),
        readonly: security.readOnlyRootFilesystem,
      };
      const bind = (source, destination, readOnly) => ({
        type: 'bind',
        source,
        destination,
        options: ['rbind', readOnly ? 'ro' : 'rw'],
      });
      config.mounts = [
        ...config.mounts.filter(({ type }) => type !== 'cgroup'),
        bind(hosts, '/etc/hosts', true),
        ...container.volumeMounts.map((mount) =>
          bind(sourceOf(spec.volumes.find(({ name }) => name === mount.name)), mount.mountPath, mount.readOnly),
        ),
      ];
      config.linux.namespaces = config.linux.namespaces
        .filter(({ type }) => type !== 'network')
        .concat({ type: 'network', path: `/run/netns/${network.name}` });
      if (security.seccompProfile.type === 'RuntimeDefault') config.linux.seccomp = defaultSeccomp();
      const limit = container.resources.limits?.memory;
      if (limit) config.linux.resources.memory = { limit: Number(/^(\d+)Mi$/.exec(limit)[1]) * 2 ** 20 };
      const id = `clockwarden-test-${randomUUID()}`;
      rig.file(`${id}/config.json`, JSON.stringify(config));
      const handle = rig.start(runc, [state, 'run', `--bundle=${join(rig.folder, id)}`, id]);
      rig.defer(() => execFileSync(runc, [state, 'delete', '--force', id]));
      return Object.assign(handle, { exec: (...args) => runProcess(runc, [state, 'exec', id, ...args]) });
    }

    for (const container of spec.initContainers ?? []) {
      const init = await run(container);
      if ((await init.exited) !== 0) throw new Error(`${container.name}: ${init.stderr}`);
    }
    const [container] = spec.containers;
    const handle = await run(container);
    const report = (status) =>
      kubectl([
        'patch',
        '-n',
        namespace,
        'pod',
        name,
        '--subresource=status',
        '--type=merge',
        '-p',
        JSON.stringify({ status }),
      ]);
    return Object.assign(handle, {
      syncSecrets,
      async ready() {
        const { host, port, path } = container.readinessProbe.httpGet;
        const probe = `fetch('http://${host}:${port}${path}').then(({ ok }) => process.exit(ok ? 0 : 1))`;
        await until(
          async () => ({
            ...(await runProcess('ip', ['netns', 'exec', node.name, process.execPath, '-e', probe])),
            log: handle.stderr,
          }),
          ({ status }) => status === 0,
          { everyMs: 500 },
        );
        await report({
          phase: 'Running',
          podIP: network.address,
          podIPs: [{ ip: network.address }],
          conditions: [{ type: 'Ready', status: 'True' }],
        });
      },
      async finish() {
        const exitCode = await handle.exited;
        const containerStatuses = [
          {
            name: container.name,
            image: container.image,
            imageID: '',
            ready: false,
            restartCount: 0,
            state: { terminated: { exitCode } },
          },
        ];
        await report({ phase: exitCode === 0 ? 'Succeeded' : 'Failed', containerStatuses });
        return { status: exitCode, stdout: handle.stdout, stderr: handle.stderr };
      },
    });
  }
  return { start, onNode };
}
