import { useRef, type ComponentProps, type ReactNode } from 'react';
import type { Caps } from '../../../src/protocol/events';
import { Button } from '../../toolkit';

interface Props {
  action: string;
  onSubmit: (fields: FormData) => void;
  onCancel?: () => void;
  children: ReactNode;
}

/** The browser checks the fields first. Enter submits and Escape cancels. */
export function Form({ action, onSubmit, onCancel, children }: Props) {
  const form = useRef<HTMLFormElement>(null);
  // A webview's sandbox may forbid real submission.
  const submit = () => form.current?.reportValidity() && onSubmit(new FormData(form.current));
  return (
    <form
      ref={form}
      className="form"
      onSubmit={(event) => event.preventDefault()}
      onKeyDown={(event) => {
        if (event.nativeEvent.isComposing) return;
        if (event.key === 'Enter' && event.target instanceof HTMLInputElement) submit();
        else if (event.key === 'Escape' && onCancel) onCancel();
        else return;
        event.preventDefault();
        event.stopPropagation();
      }}
    >
      {children}
      <div className="buttons">
        <Button onClick={submit}>{action}</Button>
        {onCancel && (
          <Button appearance="secondary" onClick={onCancel}>
            Cancel
          </Button>
        )}
      </div>
    </form>
  );
}

export function NumberField({ label, ...input }: { label: string } & ComponentProps<'input'>) {
  return (
    <label className="number-field">
      <span>{label}</span>
      <input type="number" required min={0} {...input} />
    </label>
  );
}

export function CapFields({ caps, autoFocus }: { caps: Caps; autoFocus?: boolean }) {
  return (
    <>
      <NumberField label="Cap in dollars" name="cost" step="any" defaultValue={caps.cost} autoFocus={autoFocus} />
      <NumberField label="Cap in tokens" name="tokens" defaultValue={caps.tokens} />
      <p className="small muted">
        The run pauses at either cap. 0 means no cap. With no known price, only tokens count.
      </p>
    </>
  );
}

export function capsIn(fields: FormData): Caps {
  return { cost: Number(fields.get('cost')), tokens: Number(fields.get('tokens')) };
}
