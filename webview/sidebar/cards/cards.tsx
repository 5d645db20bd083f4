import { useEffect, useLayoutEffect, useRef, useState, type KeyboardEvent, type MouseEvent } from 'react';
import type { Answer, Prompt } from '../../../src/protocol/prompts';
import { pathOf } from '../../../src/protocol/state';
import { plural } from '../../common/format';
import { Icon, IconButton, Spinner } from '../../common/icon';
import { Link } from '../../common/link';
import { command } from '../actions';
import { openInEditor, select, useIsPending, useStore } from '../store';
import type { RunView } from '../view';
import { PermissionBody } from './permission-body';
import { PlanBody } from './plan-body';
import { QuestionBody } from './question-body';
import { trackCards } from './track-cards';
import './cards.css';

const MOST_NAMED = 20;
const VERBS = { question: 'asks', plan: 'proposes a plan' };
const ICONS = { permission: 'shield', question: 'question', plan: 'checklist' };
const AFTER_WITHDRAWAL_MS = 700;

/** One card at a time, oldest first. It changes only when the user moves on or its request goes away. */
export function Cards({ run }: { run: RunView }) {
  const selected = useStore((state) => state.selected);
  const isInTab = useStore((state) => state.pinned !== undefined);
  const [{ prompts, cards }, setTracked] = useState(() => ({
    prompts: run.prompts,
    cards: trackCards([], run.prompts),
  }));
  const [turnedTo, setTurnedTo] = useState<{ card?: string; selected?: string }>({});
  const [typed, setTyped] = useState<Record<string, string>>({});
  const [answered, setAnswered] = useState<string>();
  /** The card that went away unanswered, just now. A click that was meant for it must not answer the next. */
  const [withdrawn, setWithdrawn] = useState<string>();
  useEffect(() => {
    if (!withdrawn) return;
    const timer = setTimeout(() => setWithdrawn(undefined), AFTER_WITHDRAWAL_MS);
    return () => clearTimeout(timer);
  }, [withdrawn]);

  const index = Math.max(
    0,
    cards.findIndex(({ id }) => id === turnedTo.card),
  );
  const shown = cards[index];
  if (prompts.length !== run.prompts.length || prompts.some(({ id }, place) => id !== run.prompts[place]?.id)) {
    const next = trackCards(cards, run.prompts);
    setTracked({ prompts: run.prompts, cards: next });
    if (shown && shown.id !== answered && !next.some(({ id }) => id === shown.id)) setWithdrawn(shown.id);
  } else if (turnedTo.selected !== selected) {
    const own = cards.find((one) => one.prompts.some(({ agent }) => agent === selected));
    setTurnedTo({ selected, card: own?.id ?? turnedTo.card });
  }

  if (!shown) return null;
  const card = shown.prompts;
  const [first] = card;
  const turn = (step: number) => setTurnedTo({ selected, card: cards.at((index + step) % cards.length)?.id });

  const reply = {
    text: typed[shown.id] ?? '',
    onType: (text: string) => setTyped({ ...typed, [shown.id]: text }),
    onAnswer: (answer: Answer) => {
      setAnswered(shown.id);
      command({ type: 'answer', prompts: card.map(({ id }) => id), answer });
    },
  };

  return (
    <section className="cards" aria-label="Waiting for you">
      <div
        id="card"
        className="card"
        role="group"
        aria-labelledby="card-title"
        tabIndex={-1}
        style={withdrawn ? { pointerEvents: 'none' } : undefined}
        onClickCapture={dropRepeat}
        onKeyDownCapture={dropRepeat}
      >
        <Title key={`title-${shown.id}`} run={run} card={card} />
        {first.kind === 'permission' ? (
          <PermissionBody key={shown.id} request={first} agents={card.length} {...reply} />
        ) : first.kind === 'plan' ? (
          <PlanBody key={shown.id} plan={first} {...reply} />
        ) : (
          <QuestionBody key={shown.id} question={first} {...reply} />
        )}
      </div>
      {!isInTab && first.kind === 'permission' && first.diff && (
        <div className="card-corner">
          <IconButton icon="link-external" label="Read it in the editor" onClick={() => openInEditor(first.agent)} />
        </div>
      )}
      {cards.length > 1 && (
        <div className="card-pager small">
          <span className="grow">
            {index + 1} of {cards.length} waiting for you
          </span>
          <IconButton icon="chevron-left" label="Previous request" onClick={() => turn(-1)} />
          <IconButton icon="chevron-right" label="Next request" onClick={() => turn(1)} />
        </div>
      )}
    </section>
  );
}

function Title({ run, card }: { run: RunView; card: [Prompt, ...Prompt[]] }) {
  const [first, ...others] = card;
  const isAnswered = useIsPending(
    ({ method, params }) => method === 'command' && params.type === 'answer' && params.prompts.includes(first.id),
  );
  const title = useRef<HTMLDivElement>(null);
  // A title that got shorter as agents left would move the buttons under the pointer.
  useLayoutEffect(() => {
    if (title.current) title.current.style.minHeight = `${title.current.offsetHeight}px`;
  }, [card.length]);
  const wants =
    first.kind === 'permission' ? `${others.length > 0 ? 'want' : 'wants'} to ${first.verb}` : VERBS[first.kind];
  const everyone = card.slice(0, MOST_NAMED).map(({ agent }) => pathOf(run, agent));
  return (
    <div className="card-title" ref={title}>
      {isAnswered ? <Spinner /> : <Icon name={ICONS[first.kind]} />}
      <p id="card-title" className="grow" role="status">
        <Link onOpen={() => select(first.agent)}>{everyone[0]}</Link>
        {others.length > 0 && ` and ${plural(others.length, 'other')}`} {wants}
      </p>
      {others.length > 0 && (
        <span className="badge" title={everyone.join('\n')}>
          ×{card.length}
        </span>
      )}
    </div>
  );
}

/** The second half of a double click, or a held Enter, would answer the next card before anyone had read it. */
function dropRepeat(event: MouseEvent | KeyboardEvent): void {
  if ('key' in event ? !(event.repeat && event.key === 'Enter') : event.detail < 2) return;
  event.preventDefault();
  event.stopPropagation();
}
