encoder: {steps: 150, batch: 16}
dynamics: {steps: 100}
proposal: {steps: 50}
practice: {steps: 5}
horizon: 5
