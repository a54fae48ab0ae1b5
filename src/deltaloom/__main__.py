from deltaloom.cli import main

raise SystemExit(main())
