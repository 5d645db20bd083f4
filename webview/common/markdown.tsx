import { createContext, memo, use, type ComponentProps, type ReactNode } from 'react';
import ReactMarkdown, { type Components, type ExtraProps } from 'react-markdown';
import remarkGfm from 'remark-gfm';
import { ErrorBoundary } from './error-boundary';
import { Link } from './link';
import { linkTarget, looksLikeFile } from './link-target';
import './markdown.css';

/** Parsing blocks the page, so text beyond this is shown as it is. */
const LONGEST_PARSED = 60_000;

interface Options {
  /** Gets only what `linkTarget` accepts. */
  onLink: (href: string) => void;
  /** Draws a fenced block, or returns nothing to leave it as code. */
  renderFence?: (language: string, code: string) => ReactNode;
}

const OptionsContext = createContext<Options>({ onLink: () => undefined });

function SafeLink({ href = '', children }: { href?: string; children?: ReactNode }) {
  const { onLink } = use(OptionsContext);
  if (!linkTarget(href)) return children;
  return (
    <Link title={href} onOpen={() => onLink(href)}>
      {children}
    </Link>
  );
}

function Fence({ node }: ExtraProps) {
  const { renderFence } = use(OptionsContext);
  const [code] = node?.children ?? [];
  if (code?.type !== 'element') return null;
  const text = code.children.map((child) => (child.type === 'text' ? child.value : '')).join('');
  const language = /language-(\S+)/.exec(String(code.properties.className))?.[1] ?? '';
  return renderFence?.(language, text) ?? <pre>{text}</pre>;
}

function CodeSpan({ children }: ComponentProps<'code'>) {
  const code = <code>{children}</code>;
  return typeof children === 'string' && looksLikeFile(children) ? <SafeLink href={children}>{code}</SafeLink> : code;
}

const COMPONENTS: Components = {
  a: SafeLink,
  pre: Fence,
  code: CodeSpan,
  img: ({ src, alt }) => <SafeLink href={src}>[image{alt ? `: ${alt}` : ''}]</SafeLink>,
  input: ({ checked }) => <input type="checkbox" checked={checked} disabled aria-label="Done" />,
};
const PLUGINS = [remarkGfm];

/** Undoes the parser's escaping of non-ASCII characters in a file's path. */
function unescapePath(href: string): string {
  try {
    return /^https?:/i.test(href) ? href : decodeURI(href);
  } catch {
    return href;
  }
}

/** Markdown for untrusted text: HTML stays text, images never load, and links open only web addresses and files. */
export const Markdown = memo(function Markdown({ text, ...options }: { text: string } & Options) {
  const plain = <p className="plain">{text}</p>;
  return (
    <div className="markdown">
      {text.length > LONGEST_PARSED ? (
        plain
      ) : (
        <ErrorBoundary fallback={plain}>
          <OptionsContext value={options}>
            <ReactMarkdown remarkPlugins={PLUGINS} components={COMPONENTS} urlTransform={unescapePath}>
              {text}
            </ReactMarkdown>
          </OptionsContext>
        </ErrorBoundary>
      )}
    </div>
  );
});
