import './common/base.css';
import { createRoot } from 'react-dom/client';
import { App } from './sidebar/app';
import { connect } from './sidebar/store';

connect();
createRoot(document.getElementById('root') as HTMLElement).render(<App />);
