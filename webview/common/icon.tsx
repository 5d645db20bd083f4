import type { ComponentProps } from 'react';

/** A codicon, as decoration beside text that says the same. */
export function Icon({ name, className = '' }: { name: string; className?: string }) {
  return <span className={`codicon codicon-${name} ${className}`} aria-hidden />;
}

export function Spinner() {
  return <Icon name="loading" className="codicon-modifier-spin" />;
}

interface IconButtonProps extends ComponentProps<'button'> {
  icon: string;
  label: string;
  /** What it asked for is under way. */
  busy?: boolean;
}

export function IconButton({ icon, label, busy, ...rest }: IconButtonProps) {
  return (
    <button type="button" className="icon-button" title={label} aria-label={label} aria-busy={busy} {...rest}>
      {busy ? <Spinner /> : <Icon name={icon} />}
    </button>
  );
}
