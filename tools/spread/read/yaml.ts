import { type Document, parseAllDocuments } from 'yaml';
import { errorMessage, UsageError } from '../../../base/errors.ts';

/** A pretty error would quote the file, and so perhaps a secret. */
export const parseYaml = (text: string): Document.Parsed[] =>
  parseAllDocuments(text, { merge: true, uniqueKeys: false, prettyErrors: false, logLevel: 'error' });

export function contentOf(document: Document.Parsed): unknown {
  try {
    if (document.errors[0]) throw document.errors[0];
    return document.toJS();
  } catch (error) {
    throw new UsageError(`it is not valid YAML or JSON: ${errorMessage(error)}`);
  }
}
