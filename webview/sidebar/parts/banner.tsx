import type { ReactNode } from 'react';
import { Icon } from '../../common/icon';

interface Props {
  tone: 'info' | 'warning' | 'error';
  icon?: string;
  text: ReactNode;
  /** What goes beside the text. Children go below it. */
  corner?: ReactNode;
  children?: ReactNode;
}

export function Banner({ tone, icon = tone, text, corner, children }: Props) {
  return (
    <div className={`banner banner-${tone}`}>
      <div className="banner-line">
        <Icon name={icon} />
        <p role={tone === 'info' ? 'status' : 'alert'}>{text}</p>
        {corner}
      </div>
      {children}
    </div>
  );
}
