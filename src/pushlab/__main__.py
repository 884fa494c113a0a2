from pushlab.cli.main import main

raise SystemExit(main())
