sources += files('access.c', 'contention.c', 'sharing.c', 'sharing_view.c')
