// Writes an OCI image layout: https://github.com/opencontainers/image-spec/blob/main/image-layout.md
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';

export interface Image {
  readonly architecture: string;
  /** Folders, the lowest first. */
  readonly layers: readonly string[];
  readonly config: object;
}

/** With no times or owners, the same files give the same digest. */
const TAR = ['--create', '--format=gnu', '--sort=name', '--mtime=@0', '--owner=0', '--group=0', '--numeric-owner'];
const sha256 = (bytes: Buffer): string => createHash('sha256').update(bytes).digest('hex');

/** Writes one archive for all of `images`, by way of the folder `layout`. Returns its digest. */
export function writeArchive(file: string, layout: string, tag: string, images: readonly Image[]): string {
  mkdirSync(join(layout, 'blobs/sha256'), { recursive: true });
  function blob(type: string, bytes: Buffer) {
    const hash = sha256(bytes);
    writeFileSync(join(layout, 'blobs/sha256', hash), bytes);
    return { mediaType: `application/vnd.oci.image.${type}`, digest: `sha256:${hash}`, size: bytes.length };
  }
  const document = (type: string, fields: object) =>
    JSON.stringify({ schemaVersion: 2, mediaType: `application/vnd.oci.image.${type}.v1+json`, ...fields });
  const documentBlob = (type: string, fields: object) => blob(`${type}.v1+json`, Buffer.from(document(type, fields)));

  const manifests = images.map(({ architecture, layers, config }) => {
    const platform = { os: 'linux', architecture };
    const tars = layers.map((folder) => execFileSync('tar', [...TAR, '-C', folder, '.'], { maxBuffer: 1 << 30 }));
    const rootfs = { type: 'layers', diff_ids: tars.map((tar) => `sha256:${sha256(tar)}`) };
    const manifest = documentBlob('manifest', {
      config: blob('config.v1+json', Buffer.from(JSON.stringify({ ...platform, config, rootfs }))),
      layers: tars.map((tar) => blob('layer.v1.tar+gzip', gzipSync(tar))),
    });
    return { ...manifest, platform };
  });
  const index = documentBlob('index', { manifests });
  const annotations = { 'org.opencontainers.image.ref.name': tag };
  writeFileSync(join(layout, 'index.json'), document('index', { manifests: [{ ...index, annotations }] }));
  writeFileSync(join(layout, 'oci-layout'), JSON.stringify({ imageLayoutVersion: '1.0.0' }));
  execFileSync('tar', [...TAR, '--file', file, '-C', layout, 'oci-layout', 'index.json', 'blobs']);
  return index.digest;
}
