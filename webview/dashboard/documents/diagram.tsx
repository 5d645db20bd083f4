import { useEffect, useState, useSyncExternalStore } from 'react';
import { messageOf } from '../../../src/protocol/errors';
import { Icon } from '../../common/icon';

/** A wide diagram shrinks until its labels are barely readable, and then scrolls. */
const SMALLEST_SCALE = 0.65;

type Drawing = { image: string; width: number; kind: string } | { error: string };

/**
 * A Mermaid diagram from untrusted text. It is shown as an image, in which a browser runs no script, follows no link
 * and fetches nothing, and whose styles cannot reach the page.
 */
export function Diagram({ source }: { source: string }) {
  const dark = useSyncExternalStore(watchTheme, isDark);
  const [drawing, setDrawing] = useState<Drawing>();
  useEffect(() => {
    let wanted = true;
    void draw(source, dark).then((drawn) => wanted && setDrawing(drawn));
    return () => void (wanted = false);
  }, [source, dark]);

  if (!drawing) return <figure className="diagram muted">Drawing the diagram…</figure>;
  if ('error' in drawing) {
    return (
      <figure className="diagram">
        <figcaption className="problem">
          <Icon name="warning" className="warn" />
          <span>This diagram cannot be drawn. {drawing.error}</span>
        </figcaption>
        <pre>{source}</pre>
      </figure>
    );
  }
  return (
    <figure className="diagram">
      <div className="drawing" role="group" aria-label="Diagram" tabIndex={0}>
        <img
          src={drawing.image}
          width={drawing.width}
          style={{ minWidth: drawing.width * SMALLEST_SCALE }}
          alt={`Diagram (${drawing.kind}). Its source follows.`}
          onError={() => setDrawing({ error: 'Mermaid made an image that is not valid.' })}
        />
      </div>
      <details>
        <summary className="muted">Source</summary>
        <pre>{source}</pre>
      </details>
    </figure>
  );
}

async function draw(source: string, dark: boolean): Promise<Drawing> {
  try {
    const { render } = await import('mermaid');
    const { svg, width, diagramType } = await render('diagram', source, {
      // A diagram's own theme could be unreadable on the editor's background.
      config: { securityLevel: 'strict', theme: dark ? 'dark' : 'neutral', secure: ['theme', 'themeVariables'] },
    });
    return { image: `data:image/svg+xml,${encodeURIComponent(svg)}`, width, kind: diagramType };
  } catch (error) {
    // The other lines quote the source, which is shown whole.
    return { error: messageOf(error).split('\n', 1).join('') };
  }
}

function isDark(): boolean {
  return !document.body.dataset.vscodeThemeKind?.endsWith('light');
}

function watchTheme(onChange: () => void): () => void {
  const observer = new MutationObserver(onChange);
  observer.observe(document.body, { attributeFilter: ['data-vscode-theme-kind'] });
  return () => observer.disconnect();
}
