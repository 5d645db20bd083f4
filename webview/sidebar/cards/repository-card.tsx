import type { Setup } from '../../../src/protocol/views/sidebar';
import { Icon } from '../../common/icon';
import { Link } from '../../common/link';
import { Button } from '../../toolkit';
import { Banner } from '../parts/banner';
import { ExactText } from '../parts/code';
import { attempt, update, useStore } from '../store';

/** What the repository's own files would loosen or start. None of it applies until the user accepts it. */
export function RepositoryCard({ fingerprint, items }: NonNullable<Setup['unaccepted']>) {
  const putOff = useStore((state) => state.putOff === fingerprint);
  if (putOff) {
    const review = <Link onOpen={() => update({ putOff: undefined })}>Review</Link>;
    return <Banner tone="info" icon="shield" text={<>Some of this repository’s settings are off. {review}</>} />;
  }
  const paths = [...new Set(items.map(({ path }) => path))];
  const textOf = (path: string) => items.flatMap((item) => (item.path === path ? item.text : [])).join('\n');
  return (
    <section className="cards">
      <div className="card" role="group" aria-labelledby="repository-title">
        <div className="card-title">
          <Icon name="shield" />
          <p id="repository-title">This repository’s files ask for more</p>
        </div>
        {paths.map((path) => (
          <div key={path}>
            <Link title={path} onOpen={() => void attempt('openFile', { path })}>
              {path.split(/[/\\]/).slice(-2).join('/')}
            </Link>
            <ExactText label={`What ${path} asks for`} text={textOf(path)} />
          </div>
        ))}
        <p className="small muted">None of this applies until you accept it. You are asked again if it changes.</p>
        <div className="buttons">
          <Button onClick={() => void attempt('acceptRepository', { fingerprint })}>Accept</Button>
          <Button appearance="secondary" onClick={() => update({ putOff: fingerprint })}>
            Not Now
          </Button>
        </div>
      </div>
    </section>
  );
}
