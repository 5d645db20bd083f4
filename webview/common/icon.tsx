import type { ComponentProps } from 'react';

/** A codicon, as decoration beside text that says the same. */
export function Icon({ name, className = '' }: { name: string; className?: string }) {
  return <span className={`codicon codicon-${name} ${className}`} aria-hidden />;
}

export function IconButton({ icon, label, ...rest }: { icon: string; label: string } & ComponentProps<'button'>) {
  return (
    <button type="button" className="icon-button" title={label} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
